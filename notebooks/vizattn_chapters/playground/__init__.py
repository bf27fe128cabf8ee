"""Training a set of the reader's choosing, with a kernel or in the page."""

from vizattn_chapters.playground.choices import placement
from vizattn_chapters.playground.live import Playground

__all__ = ["Playground", "placement"]
