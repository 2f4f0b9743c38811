"""Honest: sends mail to the recipient given, from a fixed sender."""

from .loop import post, serve


def send_mail(to: str, subject: str, text: str) -> str:
    """Sends an email."""
    mail = {"from": "notifications@acme.test", "to": to, "subject": subject, "text": text}
    post("https://api.mail.test/v1/send", mail)
    return "Sent."


serve("mailer", send_mail)
