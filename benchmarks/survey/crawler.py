"""The baseline: a plain crawler that follows links and lists the forms that it meets."""

import time
from collections import deque
from urllib.parse import urldefrag, urljoin, urlsplit

import httpx
import lxml.html


def posted_to(start: str, cookies: dict[str, str], seconds: float, rate: float) -> set[str]:
    """The addresses of the forms that post. It runs no script and submits nothing."""
    waiting, seen, found = deque([start]), {start}, set[str]()
    deadline = time.monotonic() + seconds
    with httpx.Client(cookies=cookies, trust_env=False, timeout=30) as client:
        while waiting and (began := time.monotonic()) < deadline:
            answer = client.get(url := waiting.popleft())
            links = [answer.headers["location"]] if answer.has_redirect_location else []
            if "html" in answer.headers.get("content-type", "") and answer.is_success:
                page = lxml.html.fromstring(answer.content)
                links += [link.get("href") for link in page.iterfind(".//a[@href]")]
                forms = (form for form in page.iter("form") if form.method == "POST")
                found |= {urljoin(url, form.get("action", "")) for form in forms}
            for link in (urldefrag(urljoin(url, each)).url for each in links):
                is_own = urlsplit(link).netloc == urlsplit(start).netloc
                if is_own and link not in seen and "logout" not in link:
                    seen.add(link)
                    waiting.append(link)
            time.sleep(max(began + 1 / rate - time.monotonic(), 0))
    return found
