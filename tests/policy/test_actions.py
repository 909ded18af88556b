"""The tables are model-labelled, after the links of common applications."""

import re

import pytest

from support.policies import policy_of
from warcsieve.policy import Candidate
from warcsieve.policy.actions import request_acts, sign_in_url
from warcsieve.policy.guards import recorded_action

SITE = "http://h.test"
LOGIN = {"header": (("Cookie", "sid=1"),)}

ACT_FOR_ANYONE = """
/index.php?title=Ship&action=rollback&from=Al&token=1f%2B%5C /index.php?title=Ship&action=purge
/index.php?title=Ship&action=watch /wiki/File:A.png?action=delete /index.php?x=1&token=1f%2B%5C
/wp-admin/post.php?post=1&action=trash&_wpnonce=ab /wp-admin/plugins.php?plugin=a&_wpnonce=ab
/?add-to-cart=12 /cart/?remove_item=ab12 /shop/?add_to_wishlist=3 /cart/add/5 /cart/add?sku=a
/index.php?route=checkout/cart/add&product_id=4 /checkout/cart/add/uenc/aHR0/product/7/
/viewforum.php?hash=1a2b3c4d&f=2&mark=topics /viewtopic.php?t=1&watch=topic&hash=1a2b3c4d
/viewtopic.php?t=1&bookmark=1&hash=1a2b3c4d /course/view.php?id=2&sesskey=Ab1&edit=on
/mod/forum/subscribe.php?id=2 /sql.php?db=a&sql_query=DROP+TABLE+b /?q=node/1/delete
/posts/5/delete /posts/delete/5 /delete.php?id=5 /delete_widget.php?id=5 /item?delete=5
/users/5/deleteUser
/vote?id=5&how=up /poll?vote=yes /comments/7/upvote /threads/5/watch /item?do=deleteItem
/index.php?r=post/delete&id=3 /admin/purge /admin/cache/clear /x?csrf_token=ab /x?_token=ab
/x?authenticity_token=ab /x?csrfmiddlewaretoken=ab /add-to-cart/5 /notifications/mark-all-read
/item?id=3&what=remove /user/3/follow /admin/views/a/enable?token=ab /Items/Delete/5
/unsubscribe?u=1&id=2 /forum?action=markasread /issue.jspa?atl_token=ab /wiki/start?do=revert
/basket?add=5 /cart.php?action=add&id=3 /cart/change?line=1 /deleteWidget?id=3 /item/5/delete.json
/index.php?delete_widget=5 /admin/docs/purge /admin/tags/delete?name=a /hide?id=1&auth=1a2b3c4d
/index.php?action=sticky;e1f2a3b4=0123456789abcdef0123456789abcdef
"""
ACT_FOR_MEMBERS = """
/people/ann/follow /delete /purge/ /posts/my-trip/delete /delete/ann /users/5/ban /item?op=approve
/issues/5/close /flag/flag/bookmark/1?token=ab /go?id=1&token=ab /orders/5/cancel /x?what=delete
/owner/repo/action/star?token=ab /docs/5/delete /api/items/5/delete /?action=publish&id=1
/index.php?mark=forums /plugins/seo/deactivate /?lock=1&action=lock
/posts/delete/my-trip /delete-widget/7 /widgets/7/delete-widget
"""
READ = """
/wiki/Vote /wiki/Delete /wiki/Watch /wiki/Rollback_(data) /wiki/Help:Delete /wiki/Like
/index.php?title=Vote /index.php?title=Vote&action=history /index.php?page=delete /?action=view
/index.php?title=Ship&action=edit /?action=view&id=3&token=ab /?action=list_deleted
/index.php?title=Special:Log&type=delete /wiki/Special:Log/delete /wiki/Special:Watchlist
/watch?v=dQw4w9WgXcQ /watch/12345 /watch/some-film /?watch=dQw4w9WgXcQ /search?q=delete
/?s=remove /search?query=delete&id=4 /search/delete /tags/vote/ /blog/vote /blog/how-to-delete
/2020/05/vote/ /2020/05/17/delete-account/ /questions/123/delete-a-file-in-python
/docs/api/delete /api/remove/ /api/delete.html /delete.html /reference/cache/purge /commands/del/
/en-US/docs/Web/API/Element/remove /docs/17/sql-delete.html /3/library/os.html?highlight=remove
/img/delete.png /icons/remove.svg?id=3 /photo.jpg?token=ab /report.pdf?csrf=ab
/download?id=3&token=ab /files/3?token=ab /get?id=3&token=ab&expires=17 /image.php?id=3&token=ab
/a?X-Amz-Signature=ab&X-Amz-Security-Token=cd /attachment.php?id=1&csrfKey=ab /?pageToken=ab
/?do=download&id=1&_wpnonce=ab /authorize?client_id=a&nonce=b /commit?hash=1a2b3c4d
/list?delete=0 /list?sort=vote /login?next=/posts/5/delete /admin/auth/user/add/ /block/12345
/admin/auth/user/1/change/ /archive/2020 /deleted-scenes/3 /products/5/apple-watch /votes/12
/del-mar/5 /o/r/blob/main/delete.php /load.php?modules=mediawiki.page.watch.ajax /getting/start
/load.php?modules=icons&image=trash /load.php?image=unStar /index.php/Vote /w/Vote /t/vote/123
/en/latest/usage/delete/ /3.2/queries/delete /docs/admin/purge /docs/cart/add /?key=delete /cart/
/questions/123/delete-branch
"""


def verdict_on(path, rules="", action=None, **settings):
    policy = policy_of(rules, **{"seeds": [SITE + "/"], **settings})
    return policy.judge_url(Candidate(SITE + path, action=action))


@pytest.mark.parametrize("path", ACT_FOR_ANYONE.split())
def test_links_that_act_are_refused(path):
    assert verdict_on(path).stage == verdict_on(path, **LOGIN).stage == "action"


@pytest.mark.parametrize("path", ACT_FOR_MEMBERS.split())
def test_a_login_makes_the_guard_stricter(path):
    assert verdict_on(path, **LOGIN).stage == "action"
    assert verdict_on(path).accepted


@pytest.mark.parametrize("path", READ.split())
def test_look_alikes_are_fetched(path):
    assert verdict_on(path).accepted
    assert verdict_on(path, **LOGIN).accepted


@pytest.mark.parametrize(
    ("path", "action"),
    [
        *((path, None) for path in (ACT_FOR_ANYONE + ACT_FOR_MEMBERS).split()),
        *((path, "link with confirm()") for path in ("/posts/5", "/?id=5", "/", "/caf%C3%A9/")),
    ],
)
def test_the_rule_that_a_refusal_names_lifts_it_and_a_broad_one_does_not(path, action):
    def verdict(rules="", **settings):
        return verdict_on(path, rules, action, seeds=[SITE + "/start"], **LOGIN, **settings)

    rule = re.search(r"the rule (\S+)", verdict().reason)[1]
    assert verdict(rule).accepted
    assert verdict(f"{rule} +h.test/*").accepted
    assert verdict(follow_actions=True).accepted
    assert verdict("+h.test/* +*").stage == verdict(follow_logout=True).stage == "action"
    assert verdict(rule, foreign=frozenset({"rules"})).stage == "action"
    assert recorded_action(verdict().stage, verdict().rule) == action


@pytest.mark.parametrize("rule", ["+vote.test/*", "+*vote.test/*", "+vote.test*", "+*/voters/*"])
def test_a_host_or_a_longer_word_names_no_link(rule):
    assert policy_of(rule).judge_url(Candidate("http://vote.test/voters/5/vote")).stage == "action"


def test_following_actions_includes_logging_out():
    assert verdict_on("/logout", follow_actions=True).accepted


@pytest.mark.parametrize("path", ["/logout", "/posts/5/delete"])
def test_only_a_seed_that_the_user_gave_is_exempt(path):
    seed = Candidate(SITE + path, seed=True)
    assert policy_of(seeds=[seed.url]).judge_url(seed).accepted
    assert not policy_of(seeds=[seed.url], foreign=frozenset({"seeds"})).judge_url(seed).accepted
    redirected = Candidate(SITE + path + "/", seed=True, via=SITE + "/")
    assert not policy_of(seeds=[SITE + "/"]).judge_url(redirected).accepted
    assert policy_of(seeds=[seed.url]).judge_url(redirected).accepted


def test_a_seeds_folder_is_no_action():
    assert verdict_on("/vote/12", seeds=[SITE + "/vote/"]).accepted
    assert verdict_on("/vote/12/delete", seeds=[SITE + "/vote/"]).stage == "action"
    assert verdict_on("/vote/12?action=vote", seeds=[SITE + "/vote/"]).stage == "action"


@pytest.mark.parametrize(
    ("method", "path", "body", "for_anyone", "for_members"),
    [
        ("GET", "/items", "", False, False),
        ("DELETE", "/items/1", "", True, True),
        ("PUT", "/search", "", True, True),
        ("POST", "/items", '{"page": 2}', False, True),
        ("POST", "/items/1", "_method=DELETE", True, True),
        ("POST", "/api/search", '{"q": "delete"}', False, False),
        ("POST", "/admin-ajax.php", "action=load_more&nonce=1", False, False),
        ("POST", "/api.php", "action=options&token=1", False, True),
        ("POST", "/api.php", '--x\r\nA: b; name="action"\r\n\r\npurge\r\n--x--', True, True),
        ("POST", "/graphql", '{"query": "query A { a }"}', False, False),
        ("POST", "/graphql", '[{"query": "{ a }"}, {"query": "mutation { b }"}]', True, True),
        ("POST", "/list/save", "query=a", False, True),
        ("POST", "/items", "[" * 5000, False, True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_requests_of_scripts(method, path, body, for_anyone, for_members):
    assert request_acts(method, SITE + path, body, has_login=False) == for_anyone
    assert request_acts(method, SITE + path, body, has_login=True) == for_members


@pytest.mark.parametrize(
    "name", ["Delete", "%64elete", "DELETE_user", "buy-now", "read_all", "add-2-favs", "basket/add"]
)
def test_a_verb_is_found_in_a_plain_path_however_it_is_spelt(name):
    assert sign_in_url(f"{SITE}/shop/5/{name}", has_login=False, embedded=False)
