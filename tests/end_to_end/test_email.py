"""EMAIL_URL, as far as a mail server."""

import base64
import socketserver
import threading


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        replies = {
            b"EHLO": b"250-hello\r\n250 AUTH PLAIN",
            b"AUTH": b"235 ok",
            b"DATA": b"354 go on",
            b"QUIT": b"221 bye",
        }
        in_message = False
        for line in self.rfile:
            self.server.heard += line
            if not in_message or line == b".\r\n":
                self.wfile.write(replies.get(line[:4].upper(), b"250 ok") + b"\r\n")
                in_message = line[:4].upper() == b"DATA"


def test_mail_goes_to_the_server_in_the_url_with_its_credentials(install):
    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as server:
        server.heard = b""
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"smtp://mailer:p%40ss@127.0.0.1:{server.server_address[1]}"
        install.run("sendtestemail", "ops@shop.test", EMAIL_URL=url)
    assert base64.b64encode(b"\0mailer\0p@ss") in server.heard
    assert b"<ops@shop.test>" in server.heard


def test_having_no_mail_server_is_not_worth_a_warning(install):
    assert "no issues" in install.run("check").stdout
