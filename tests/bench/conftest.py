import pytest


@pytest.fixture(autouse=True)
def _no_shared_cache(monkeypatch):
    monkeypatch.delenv("COALHMM_CACHE", raising=False)
