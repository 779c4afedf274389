FROM python:3.14-slim
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap git && rm -rf /var/lib/apt/lists/*
COPY requirements.txt /src/
RUN pip install --no-cache-dir -r /src/requirements.txt
COPY pyproject.toml README.md /src/
COPY platform /src/platform
COPY apps /src/apps
COPY templates /src/templates
RUN pip install --no-cache-dir --no-deps /src && useradd --system --create-home --home-dir /var/lib/interlock interlock
USER interlock
ENV INTERLOCK_HOME=/var/lib/interlock/state
ENTRYPOINT ["interlock"]
