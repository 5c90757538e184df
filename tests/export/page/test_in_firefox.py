"""What browsers do differently: saving a copy, the clipboard and printing. Marionette drives Firefox."""

import base64
import shutil
import socket
import subprocess

import pytest

import treerules as tr

pytestmark = pytest.mark.slow

CONTROL, NO_KEY = "\ue009", "\ue000"
TREE = tr.fit({"income": [10, 20, 80, 90], "status": ["bad", "bad", "good", "good"]}, "status", tr.Cart())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("firefox")


@pytest.fixture(scope="module")
def firefox(folder):
    driver = pytest.importorskip("marionette_driver.marionette")
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    browser = driver.Marionette(
        bin=program,
        port=port,
        headless=True,
        gecko_log=str(folder / "log.txt"),
        prefs={"browser.download.folderList": 2, "browser.download.dir": str(folder)},
    )
    try:
        browser.start_session()
        yield browser
    finally:
        browser.cleanup()


@pytest.fixture
def find(firefox, folder):
    """Opens the page, and finds its elements."""
    path = folder / "page.html"
    path.write_text(tr.to_html(TREE), encoding="utf-8")
    firefox.navigate(path.as_uri())
    return lambda selector: firefox.find_element("css selector", selector)


def wait_until(firefox, condition):
    from marionette_driver import Wait

    Wait(firefox, timeout=30).until(lambda _: condition())


def test_a_saved_copy_keeps_the_names(firefox, find, folder):
    find("#rule-1 button").click()
    find(".naming").send_keys("</script> Low & lean")
    find(".leaf .save").click()
    copy = folder / f"status-{tr.fingerprint(TREE)}.html"
    wait_until(firefox, lambda: copy.exists() and copy.read_bytes().endswith(b"</html>"))
    firefox.navigate(copy.as_uri())
    find("#try input").send_keys("15")
    assert find("#result .name").text == find("#rule-1 .name").text == "</script> Low & lean"


def test_copy_fills_the_clipboard(firefox, find):
    find("#rule-1 button").click()
    find(".leaf .copy").click()
    wait_until(firefox, lambda: find(".leaf [role=status]").text.startswith("Copied"))
    find("#try input").send_keys(CONTROL, "v", NO_KEY)
    assert find("#try input").get_property("value") == f"WHERE {tr.to_where(tr.rules(TREE)[0], 'postgres')}"


def test_a_printout_has_the_rules_and_the_tried_row(firefox, find):
    if not (pdftotext := shutil.which("pdftotext")):
        pytest.skip("pdftotext is not on the PATH")
    find("#try input").send_keys("4321")
    a4 = {"page": {"width": 21, "height": 29.7}}
    pdf = base64.b64decode(firefox._send_message("WebDriver:Print", a4, key="value"))  # it has no method
    text = subprocess.run([pdftotext, "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    assert all(each in text for each in ("4321", "The rules", "income <= 50", tr.fingerprint(TREE)))
    assert not any(each in text for each in ("Try a row", "SELECT", "Unfold all"))
