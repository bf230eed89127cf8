"""Templates: text with one [X] for the sentence and, for a masked model, a [MASK] or more."""

from embedders.errors import TemplateError

SENTENCE = "[X]"
MASK = "[MASK]"
PAPER_TEMPLATE = 'This sentence : "[X]" means [MASK].'
PAPER_PARTNER = 'This sentence of "[X]" means [MASK].'
"""With `PAPER_TEMPLATE`, the pair that the paper trains on."""


def check_template(template: str, *, masked: bool = True) -> None:
    """Refuse a template that lacks a place for the sentence or the mask, or has two sentences."""
    if (count := template.count(SENTENCE)) != 1:
        raise template_error(template, f"needs exactly one {SENTENCE}, and has {count or 'none'}")
    if masked and MASK not in template:
        raise template_error(template, f"needs a {MASK}, and has none")


def template_error(template: str, fault: str) -> TemplateError:
    return TemplateError(f"The template {template!r} {fault}. A correct one: {PAPER_TEMPLATE}")
