import shutil
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The public data beside the checkout."""
    data = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not data.is_dir():
        pytest.skip("needs ../shared/data")
    return data


@pytest.fixture(scope="session")
def write_ecgs():
    """Writes simulated signal tables under these names, each another ECG, the first normal, and returns the folder."""
    from corotrace.formats.writers import signal_csv
    from corotrace.synth.simulate import simulate

    table = cache(lambda seed: signal_csv(simulate(("NOR", "LAD", "LCX", "RCA")[seed % 4], seed)))

    def write(folder, *names):
        for seed, name in enumerate(names):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(table(seed))
        return folder

    return write


@pytest.fixture(scope="session")
def printed_page():
    """A plain 3x4+1 page of a normal ECG, RGB."""
    from corotrace.synth.printer import print_ecg
    from corotrace.synth.simulate import simulate

    return print_ecg(simulate("NOR", 0)).picture


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """What `corotrace demo` returns. Tests read its folder, and change only copies."""
    import corotrace

    return corotrace.demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, driven by Playwright."""
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program) as chromium:
        yield chromium
