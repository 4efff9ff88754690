import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.driver import PATIENCE_SECONDS
from tools.chromium import find_chromium

expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 2)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@pytest.fixture
def open_tab(browser):
    """Opens the page. An exception or a breach of the content security policy fails the test."""
    context, errors = browser.new_context(), []

    def note(message):
        # A test may kill the server.
        if message.type == "error" and not message.text.startswith("WebSocket connection"):
            errors.append(message.text)

    context.on("console", note)
    context.on("weberror", lambda failure: errors.append(failure.error))

    def open_(server, line=None):
        page = context.new_page()
        if line:
            page.route_web_socket("**/socket.io/**", line.connect)
        page.goto(server.url)
        return Tab(page)

    yield open_
    context.close()
    assert errors == []


class Line:
    """A tab's connection, on which what the server says can be held back or lost."""

    def __init__(self):
        self._held = None

    def connect(self, socket):
        self._socket = socket
        socket.connect_to_server().on_message(self._relay)

    def hold(self):
        self._held = []

    def release(self):
        while self._held:
            self._socket.send(self._held.pop(0))
        self._held = None

    def cut(self):
        self._held = None
        self._socket.close()

    def _relay(self, message):
        if self._held is None:
            self._socket.send(message)
        else:
            self._held.append(message)


class Tab:
    def __init__(self, page):
        self.page = page
        self.story = page.get_by_role("article", name="Story")
        self.passages = page.locator(".passage")
        self.input = self.control("Your text")

    def control(self, label):
        return self.page.get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def panel(self, name):
        self.page.get_by_role("tab", name=name).click()

    def unfold(self, name):
        self.page.locator("summary").get_by_text(name, exact=True).click()

    def send(self, text):
        self.input.fill(text)
        self.button("Send").click()

    def wait_until_stored(self):
        expect(self.page.locator(".storage")).to_have_text("Stored")

    def finished_text(self, passages):
        expect(self.passages).to_have_count(passages)
        expect(self.button("Send")).to_be_enabled()
        return self.story.text_content()
