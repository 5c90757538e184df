from treerules.regions.boundaries import Nearest

__all__ = ["Nearest"]
