import pytest
from playwright.sync_api import sync_playwright

from tests.tasks.participant import BROWSER, launch, window


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        pytest.skip("no Chromium or Chrome is on PATH, so the experiments were not run in a browser")
    with sync_playwright() as playwright, launch(playwright.chromium) as running:
        yield running


@pytest.fixture
def page(browser):
    with window(browser) as context:
        yield context.new_page()
