"""Which attributes of which elements hold URLs, and in what role."""

from warcsieve.links.model import Role


def _table(rows: dict[str, dict[Role, str]]) -> dict[bytes, dict[bytes, Role]]:
    """From attribute -> role -> elements, to attribute -> element -> role."""
    return {
        attribute.encode(): {
            name.encode(): role for role, names in roles.items() for name in names.split()
        }
        for attribute, roles in rows.items()
    }


def _names(names: str) -> frozenset[bytes]:
    return frozenset(names.encode().split())


# <link>, <meta>, <base>, <param> and <script> depend on their other attributes: see `elements`.
HTML_URLS = _table(
    {
        "href": {Role.PAGE: "a area"},
        "src": {
            Role.IMAGE: "img image input amp-img amp-anim",
            Role.FRAME: "frame iframe amp-iframe",
            Role.MEDIA: "audio video source bgsound amp-audio amp-video",
            Role.TRACK: "track",
            Role.OBJECT: "embed",
        },
        "lowsrc": {Role.IMAGE: "img"},
        "dynsrc": {Role.MEDIA: "img"},
        "poster": {Role.IMAGE: "video amp-video"},
        "background": {Role.IMAGE: "body table thead tbody tfoot tr td th"},
        "data": {Role.OBJECT: "object"},
        "action": {Role.FORM: "form"},
        "formaction": {Role.FORM: "button input"},
        "cite": {Role.PAGE: "blockquote q ins del"},
        "longdesc": {Role.PAGE: "img frame iframe"},
        "manifest": {Role.ASSET: "html"},
    }
)
SVG_HREFS = _table(
    {
        "href": {
            Role.PAGE: "a",
            Role.IMAGE: "image feimage cursor",
            Role.USE: "use",
            Role.SCRIPT: "script",
            Role.FONT: "font-face-uri",
            Role.MASK: "pattern lineargradient radialgradient filter textpath mpath",
        }
    }
)[b"href"]
SVG_PRESENTATION = _names(
    "fill stroke filter mask clip-path cursor marker marker-start marker-mid marker-end"
)
SRCSET_ELEMENTS = _names("img image source amp-img amp-anim")

# What lazy-loading and gallery scripts copy into src, srcset or a background.
LAZY_URLS = _names(
    "data-src data-original data-original-src data-lazy data-lazy-src data-lazyload data-echo "
    "data-flickity-lazyload data-splide-lazy data-src-retina data-hi-res-src data-full-src "
    "data-fallback-src data-orig-file data-large_image data-zoom-image data-zoom-src data-image "
    "data-img data-thumb data-poster data-bg data-bg-hidpi data-bg-image data-background "
    "data-background-image data-background-src data-bg-src data-bg-url data-lazy-bg data-img-src "
    "data-image-src data-lazyload-src data-defer-src data-delayed-url data-cfsrc"
)
LAZY_SRCSETS = _names("data-srcset data-lazy-srcset data-original-set data-bgset")

LINK_ROLES = {
    "stylesheet": Role.STYLE,
    "modulepreload": Role.MODULE,
    "manifest": Role.MANIFEST,
    "icon": Role.IMAGE,
    "apple-touch-icon": Role.IMAGE,
    "apple-touch-icon-precomposed": Role.IMAGE,
    "apple-touch-startup-image": Role.IMAGE,
    "mask-icon": Role.IMAGE,
    "fluid-icon": Role.IMAGE,
    "image_src": Role.IMAGE,
    "import": Role.ASSET,
    **dict.fromkeys(
        (
            *("pingback", "webmention", "edituri", "wlwmanifest", "profile", "shortlink", "hub"),
            *("openid.server", "openid.delegate", "https://api.w.org/"),
        ),
        Role.REFERENCE,
    ),
}
HOST_HINTS = frozenset({"preconnect", "dns-prefetch"})
PRELOAD_ROLES = {
    "style": Role.STYLE,
    "script": Role.SCRIPT,
    "image": Role.IMAGE,
    "font": Role.FONT,
    "track": Role.TRACK,
    "audio": Role.MEDIA,
    "video": Role.MEDIA,
    "document": Role.PAGE,
}
META_ROLES = {
    **dict.fromkeys(
        (
            *("og:image", "og:image:url", "og:image:secure_url", "twitter:image"),
            *("twitter:image:src", "msapplication-tileimage", "thumbnail", "thumbnailurl", "image"),
        ),
        Role.IMAGE,
    ),
    **dict.fromkeys(("og:video", "og:video:url", "og:video:secure_url", "og:audio"), Role.PAGE),
}
PARAM_NAMES = frozenset({"movie", "src", "url", "filename", "data"})

# Feeds. Elements go by their local names; None stands for the element's text.
FEED_URLS: dict[tuple[bytes, bytes | None], Role] = {
    (b"link", None): Role.PAGE,
    (b"link", b"href"): Role.PAGE,
    (b"enclosure", b"url"): Role.PAGE,
    (b"content", b"url"): Role.PAGE,
    (b"thumbnail", b"url"): Role.IMAGE,
    (b"image", b"href"): Role.IMAGE,
    (b"url", None): Role.IMAGE,
    (b"icon", None): Role.IMAGE,
    (b"logo", None): Role.IMAGE,
}

RAW_TEXT = _names("script style title textarea xmp iframe noembed noframes noscript plaintext")
# Raw text to a browser that has scripts, plug-ins and frames, and markup to one that lacks them.
FALLBACK = _names("noscript noembed noframes")
LEAVES_FOREIGN_CONTENT = _names(
    "b big blockquote body br center code dd div dl dt em embed h1 h2 h3 h4 h5 h6 head hr i img li "
    "listing menu meta nobr ol p pre ruby s small span strong strike sub sup table tt u ul var"
)
HOLDS_HTML = {b"svg": _names("foreignobject desc title"), b"math": _names("mi mo mn ms mtext")}

# A tag with none of these names and attributes is skipped without leaving the regex engine.
NOTABLE_ELEMENTS = RAW_TEXT | _names("img svg math meta param body template form select")
NOTABLE_ATTRIBUTES = frozenset(
    {*HTML_URLS, *LAZY_URLS, *LAZY_SRCSETS}
    | _names("style srcset imagesrcset srcdoc ping archive crossorigin")
)
