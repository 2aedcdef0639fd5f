"""From a render request to the words that a model reads. Each dialect is a pure function of the request.

A request that brings its own `words` gets them back from every dialect, as they are.
"""

from stateworld.render_backends.prompts.h3 import h3_base
from stateworld.render_backends.prompts.h3_references import h3_reference, reference_pictures
from stateworld.render_backends.prompts.plain import prose
from stateworld.render_backends.prompts.tokens import count_tokens

__all__ = ["count_tokens", "h3_base", "h3_reference", "prose", "reference_pictures"]
