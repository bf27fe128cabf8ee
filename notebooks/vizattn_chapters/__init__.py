"""What is too long for a notebook's cells: figures, settings and recorded results."""

from vizattn_core.notebook import beside_notebook

# papermill starts in any folder, so Python may have found the installed package first.
if copy := beside_notebook(__name__):
    __path__ = [str(copy)]
