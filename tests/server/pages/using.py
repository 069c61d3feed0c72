"""What a person does on a page, for the tests that run in a browser."""


def press(tab, name, within=None):
    """Press a button or follow a link, and wait for the page that it leads to."""
    place = within or tab.locator("main")
    with tab.expect_navigation():
        place.get_by_role("button", name=name, exact=True).or_(
            place.get_by_role("link", name=name, exact=True)
        ).first.click()


def drawer(tab, label, within=None):
    """Open the form behind a button, and return it."""
    found = (within or tab).locator("details.drawer").filter(has=tab.locator(f"summary:text-is('{label}')")).first
    if found.get_attribute("open") is None:
        found.locator("summary").click()
    return found.locator("form")


def send(tab, label, within=None, **typed):
    """Open a form, fill its fields by their names, and send it. True ticks a box."""
    form = drawer(tab, label, within)
    for name, value in typed.items():
        field = form.locator(f"[name='{name}']")
        if name == "files":
            field.set_input_files([{"name": n, "mimeType": "text/plain", "buffer": content} for n, content in value])
        elif field.first.get_attribute("type") in ("radio", "checkbox"):
            (field if value is True else form.locator(f"[name='{name}'][value='{value}']")).check()
        elif field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(value)
        else:
            field.fill(value)
    with tab.expect_navigation():
        form.locator("button.primary, button.danger").click()


def said(tab, role="status"):
    return " ".join(" ".join(tab.get_by_role(role).all_inner_texts()).split())


def shown(tab, selector="main"):
    return " ".join(" ".join(tab.locator(selector).all_inner_texts()).split())


def changed(tab):
    """The lines that a refusal shows as someone else's change."""
    return tab.locator("[role=alert] ins").all_inner_texts()


def ask(tab, question):
    """Ask in the chat, and return the turn once it has ended."""
    turn = tab.locator("#turns > article").nth(tab.locator("#turns > article").count())
    tab.locator("[name=question]").fill(question)
    tab.keyboard.press("Enter")
    turn.locator("[aria-busy=false]").wait_for()
    return turn
