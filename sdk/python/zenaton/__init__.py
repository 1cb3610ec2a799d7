"""Zenaton's Python API, as a layer over Pawl. See docs/zenaton.md. The modules with an underscore are the layer's own."""

__version__ = "0.4.2"
__version_id__ = 402
