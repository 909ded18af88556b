"""Drop-down lists that lead to pages: jump menus, and GET forms that hold nothing else."""

import re
from collections.abc import Iterator
from urllib.parse import quote_plus

from warcsieve.links.collector import NO_TARGET, Collector
from warcsieve.links.markup import handlers, tags, vocabulary
from warcsieve.links.markup.entities import unescape_text
from warcsieve.links.markup.tags import Tag
from warcsieve.links.model import Clue, ClueKind, MarkKind, Role
from warcsieve.media import to_bytes
from warcsieve.patterns import lazy

_CHOICES = 2000
_FORM_BYTES = 4096
_CHOSEN = rb"[\w$.]{1,80}+(?:\[[\w$.]{1,80}+\]\.value|(?<=\.value))"
# The choice is the URL, or goes between two literals.
_JUMP = lazy(
    handlers.LOADS
    + rb"(?:%s\s*+\+\s*+)?%s" % (handlers.LITERAL, _CHOSEN)
    + rb"""(?:\s*+\+\s*+(?P<tail>'[^'\\]*+'|"[^"\\]*+"))?+(?!\s*+[+.])"""
)
# The usual form, which need not be read tag by tag.
_WITHOUT_MENU = lazy(
    tags.pattern(
        rb"(?:[^<]++|</?(?:input|label|button|div|span|p){ends}{attributes}>)*+</form>",
        ends=tags.NAME_ENDS,
        attributes=tags.ATTRIBUTES,
    )
)
_BUTTONS = ("submit", "image", "button", "reset")
_ACTING_LABEL = lazy(
    r"\W*+(?:delete|remove|add to|buy|order|vote|(?:un)?subscribe|save|move|assign|approve|ban"
    r"|cancel|rate|sign up|log ?out)\b",
    re.I,
)


def scan_select(found: Collector, select: Tag) -> None:
    """A menu whose values are addresses. Its handler may show that, or else only their look."""
    options = [tag for tag in _tags_within(select) if tag.name == b"option"][:_CHOICES]
    code = ";".join(select.text(name) for name in select.attributes if name.startswith(b"on"))
    sign, jump = handlers.sign_of_action(select), _JUMP.search(code.encode())
    if not jump:
        values = (option.text(b"value").strip() for option in options)
        if not sign and (pages := list(filter(handlers.looks_like_page, values))):
            found.scan.clues.append(Clue(ClueKind.PAGES, pages))
        return
    head = handlers.literal_value(jump) if jump["literal"] else ""
    tail = (jump["tail"] or b"")[1:-1].decode()
    for option in options:
        value = option.text(b"value")
        if not value.strip() or b"disabled" in option.attributes:
            continue
        if head or tail:
            target = _add_page(found, head + value + tail)
        elif re.search(r"[./?]", value) or option is not options[0]:  # The first may be a prompt.
            target = found.link(option.value(b"value"), Role.PAGE)
        else:
            continue
        if sign and target != NO_TARGET:
            found.mark(select.source, MarkKind.ACTION, select.span, sign, target)


def scan_form(found: Collector, form: Tag) -> None:
    if form.keyword(b"method") in ("post", "dialog"):
        return
    if _WITHOUT_MENU.match(form.source.text, form.end):
        return
    inner = list(_tags_within(form))
    controls = [tag for tag in inner if tag.name in (b"input", b"select", b"textarea", b"button")]
    fields = [tag for tag in controls if _type_of(tag) not in (*_BUTTONS, "hidden")]
    if len(fields) != 1 or (select := fields[0]).name != b"select" or not _is_sent(select):
        return
    buttons = [tag for tag in controls if _type_of(tag) in ("submit", "image")]
    if b"multiple" in select.attributes or any(
        tag.keyword(b"formmethod") == "post" for tag in buttons
    ):
        return
    # A script that submits the form presses no button.
    pressed = None if "submit" in select.text(b"onchange") else next(iter(buttons), None)
    sent = [
        tag
        for tag in controls
        if _is_sent(tag) and (tag is select or tag is pressed or _type_of(tag) == "hidden")
    ]
    action = (pressed and pressed.text(b"formaction")) or form.text(b"action")
    action = re.split("[?#]", action.strip(), maxsplit=1)[0]
    if len(action) + sum(tag.end - tag.start for tag in sent) > _FORM_BYTES:
        return
    sign = _sign_of_form(form, controls, buttons)
    options = [tag for tag in inner if tag.name == b"option" and b"disabled" not in tag.attributes]
    for choice in filter(None, map(_value_of, options[:_CHOICES])):
        pairs = (
            (tag.text(b"name"), choice if tag is select else tag.text(b"value")) for tag in sent
        )
        query = "&".join("=".join(_encoded(text, found) for text in pair) for pair in pairs)
        target = _add_page(found, f"{action}?{query}")
        if sign and target != NO_TARGET:
            found.mark(form.source, MarkKind.ACTION, form.span, sign, target)
    if not sign:
        found.mark(form.source, MarkKind.MENU, form.span)


def _tags_within(element: Tag) -> Iterator[Tag]:
    """The start tags up to its end, or up to the next of its kind, which cannot be inside it."""
    text, position = element.source.text, element.end
    while (written := tags.TAG.match(text, tags.next_tag(text, position))) and written[4]:
        name, position = written[2].lower(), written.end()
        if name == element.name:
            return
        if not written[1]:
            if name in (b"input", b"select", b"textarea", b"button", b"option"):
                yield Tag.read(element.source, written)
            if name in vocabulary.RAW_TEXT and name not in vocabulary.FALLBACK:
                position = tags.raw_text_end(text, name, position)


def _type_of(control: Tag) -> str:
    if control.name == b"button":
        return control.keyword(b"type") or "submit"
    return control.keyword(b"type") if control.name == b"input" else ""


def _is_sent(control: Tag) -> bool:
    is_image = _type_of(control) == "image"
    return bool(control.text(b"name")) and b"disabled" not in control.attributes and not is_image


def _text_after(tag: Tag) -> str:
    text = tag.source.text[tag.end : tag.end + _FORM_BYTES].partition(b"<")[0]
    return unescape_text(b" ".join(text.split()))


def _value_of(option: Tag) -> str:
    return option.text(b"value") if b"value" in option.attributes else _text_after(option)


def _sign_of_form(form: Tag, controls: list[Tag], buttons: list[Tag]) -> str | None:
    if sign := next(filter(None, map(handlers.sign_of_action, (form, *controls))), None):
        return sign
    if any(tag.text(b"name") == "_method" for tag in controls):
        return "form with _method"
    for button in buttons:
        label = _text_after(button) if button.name == b"button" else button.text(b"value")
        if verb := _ACTING_LABEL.match(label):
            return f"form with the button {verb[0].strip().lower()}"
    return None


def _encoded(text: str, found: Collector) -> str:
    encoding = found.scan.encoding
    data = text.encode() if encoding.startswith("utf") else to_bytes(text, encoding)
    return quote_plus(data, safe="*").replace("~", "%7E")


def _add_page(found: Collector, reference: str) -> int:
    return found.target(reference.partition("#")[0].encode(), Role.PAGE, "")
