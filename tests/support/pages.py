"""Finding the admin's pages as a person does, by following links."""

import html
import re
from urllib.parse import urldefrag, urljoin


def crawl(web, shape=lambda path, query: (path, bool(query))):
    """The text of every page that links lead to, with one sample of each shape of address."""
    pages, queue, shapes = {}, ["/admin/"], set()
    while queue:
        path = queue.pop()
        reply = web.get(path, follow=True)
        assert reply.status_code == 200, path
        pages[path] = reply.getvalue().decode()
        for link in re.findall(r'<a [^>]*href="([^"]+)"', pages[path]):
            link = urldefrag(urljoin(path, html.unescape(link))).url
            if link.startswith(("/admin/", "/answer/")) and (kind := shape(*link.partition("?")[::2])) not in shapes:
                shapes.add(kind)
                queue.append(link)
    return pages
