from treerules.export.code.source import to_python

__all__ = ["to_python"]
