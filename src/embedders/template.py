"""Templates: text with one [X] for the sentence and, for a masked model, one [MASK]."""

from embedders.errors import TemplateError

SENTENCE = "[X]"
MASK = "[MASK]"
PAPER_TEMPLATE = 'This sentence : "[X]" means [MASK].'


def check_template(template: str, *, masked: bool = True) -> None:
    """Refuse a template that lacks a place for the sentence or the mask, or has several."""
    for slot in (SENTENCE, MASK) if masked else (SENTENCE,):
        if (count := template.count(slot)) != 1:
            raise template_error(template, f"needs exactly one {slot}, and has {count or 'none'}")


def template_error(template: str, fault: str) -> TemplateError:
    return TemplateError(f"The template {template!r} {fault}. A correct one: {PAPER_TEMPLATE}")
