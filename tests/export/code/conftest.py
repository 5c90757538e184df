from tests.support.languages import language  # noqa: F401
