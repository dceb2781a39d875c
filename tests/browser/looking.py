"""Finding the parts of the page."""

import re

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
PHONE = {"width": 375, "height": 667}


def row(page, name):
    return page.locator(".row").filter(has=page.locator(".name", has_text=re.compile(f"^.{name}$")))


def card(page, name):
    return page.locator(".card").filter(has=page.locator("summary b", has_text=re.compile(f"^{name}$")))


def receipt(page, name):
    return page.locator(".receipt").filter(has=page.get_by_role("button", name=name, exact=True))


def sheet(page):
    return page.locator("#task")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def confirm(within, name, confirmation):
    button(within, name).click()
    button(within, confirmation).click()


def await_polls(page, route="state"):
    """Two, so that the page has surely drawn an answer that was asked for after this call began."""
    for _ in range(2):
        with page.expect_response(re.compile(f"api/{route}")):
            pass
