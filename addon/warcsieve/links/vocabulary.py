"""Which attributes of which elements hold URLs, and in what role."""


def _table(rows: dict[str, dict[str, str]]) -> dict[bytes, dict[bytes, str]]:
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
        "href": {"page": "a area"},
        "src": {
            "image": "img image input amp-img amp-anim",
            "frame": "frame iframe amp-iframe",
            "media": "audio video source bgsound amp-audio amp-video",
            "track": "track",
            "object": "embed",
        },
        "lowsrc": {"image": "img"},
        "dynsrc": {"media": "img"},
        "poster": {"image": "video amp-video"},
        "background": {"image": "body table thead tbody tfoot tr td th"},
        "data": {"object": "object"},
        "action": {"form": "form"},
        "formaction": {"form": "button input"},
        "cite": {"page": "blockquote q ins del"},
        "longdesc": {"page": "img frame iframe"},
        "manifest": {"asset": "html"},
    }
)
SVG_HREFS = _table(
    {
        "href": {
            "page": "a",
            "image": "image feimage cursor",
            "use": "use",
            "script": "script",
            "font": "font-face-uri",
            "mask": "pattern lineargradient radialgradient filter textpath mpath",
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
    "stylesheet": "style",
    "modulepreload": "module",
    "manifest": "manifest",
    "icon": "image",
    "apple-touch-icon": "image",
    "apple-touch-icon-precomposed": "image",
    "apple-touch-startup-image": "image",
    "mask-icon": "image",
    "fluid-icon": "image",
    "image_src": "image",
    "import": "asset",
    **dict.fromkeys(
        (
            *("pingback", "webmention", "edituri", "wlwmanifest", "profile", "shortlink", "hub"),
            *("openid.server", "openid.delegate", "https://api.w.org/"),
        ),
        "reference",
    ),
}
HOST_HINTS = frozenset({"preconnect", "dns-prefetch"})
PRELOAD_ROLES = {
    "style": "style",
    "script": "script",
    "image": "image",
    "font": "font",
    "track": "track",
    "audio": "media",
    "video": "media",
    "document": "page",
}
META_ROLES = {
    **dict.fromkeys(
        (
            *("og:image", "og:image:url", "og:image:secure_url", "twitter:image"),
            *("twitter:image:src", "msapplication-tileimage", "thumbnail", "thumbnailurl", "image"),
        ),
        "image",
    ),
    **dict.fromkeys(("og:video", "og:video:url", "og:video:secure_url", "og:audio"), "page"),
}
PARAM_NAMES = frozenset({"movie", "src", "url", "filename", "data"})

# Feeds. Elements go by their local names; None stands for the element's text.
FEED_URLS: dict[tuple[bytes, bytes | None], str] = {
    (b"link", None): "page",
    (b"link", b"href"): "page",
    (b"enclosure", b"url"): "page",
    (b"content", b"url"): "page",
    (b"thumbnail", b"url"): "image",
    (b"image", b"href"): "image",
    (b"url", None): "image",
    (b"icon", None): "image",
    (b"logo", None): "image",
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
NOTABLE_ELEMENTS = RAW_TEXT | _names("img svg math meta param body template")
NOTABLE_ATTRIBUTES = frozenset(
    {*HTML_URLS, *LAZY_URLS, *LAZY_SRCSETS}
    | _names("style srcset imagesrcset srcdoc ping archive crossorigin")
)
