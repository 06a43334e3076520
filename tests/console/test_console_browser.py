"""The console in Chromium. A script error or a breach of its policy fails any of these."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from app.console.session import COOKIE
from tests.browser.chromium import axe_violations
from tests.console.visitor import Visitor, bounce
from tests.support.command import API_KEY
from tests.support.database import notify
from tests.support.names import unique

MARKUP = "\"'><mark>{{ 7 * 7 }}</mark>&amp;"


def signed_in(context, operator):
    context.add_cookies([{"name": COOKIE, "value": operator.cookie, "url": operator.url}])
    return context.new_page()


def test_an_operator_signs_in_finds_a_failure_and_retries_it(page, office):
    person = office.person(tenant=unique())
    message = bounce(person, "Your invoice")
    page.goto(f"{office.server.url}/console/failures?tenant={person.tenant}")
    page.get_by_label("API key").fill(API_KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("row").filter(has_text=person.recipient)).to_contain_text("550")
    assert page.evaluate("document.cookie") == ""

    page.get_by_role("link", name=person.recipient).click()
    page.get_by_role("link", name="Inbox").click()
    item = page.get_by_role("listitem").filter(has_text="Your invoice")
    expect(item.locator("path[d]")).to_have_count(1)
    item.get_by_role("link", name="NOTE").click()
    expect(page.get_by_text(message)).to_be_visible()
    page.get_by_role("button", name="Retry", exact=True).click()
    expect(page.get_by_role("status")).to_have_text("1 delivery was queued to go now.")
    person.wait_for(message, "sent")
    page.reload()
    expect(page.get_by_role("status")).to_have_count(0)
    expect(page.get_by_role("row").filter(has_text="Mail")).to_contain_text("sent")

    page.get_by_role("link", name="Health").click()
    expect(page.locator(".plot.sent rect").last).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{office.server.url}/console")
    expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_sign_out_works_in_a_tab_from_before_the_last_sign_in(new_context, operator):
    context = new_context()
    old, new = signed_in(context, operator), context.new_page()
    old.goto(f"{operator.url}/console")
    new.goto(f"{operator.url}/console/sign-in")
    new.get_by_label("API key").fill(API_KEY)
    new.keyboard.press("Enter")
    expect(new.get_by_role("heading", name="Health")).to_be_visible()
    old.get_by_role("button", name="Sign out").click()
    expect(old.get_by_role("heading")).to_have_text("Sign in")
    new.reload()
    expect(new.get_by_role("heading")).to_have_text("Sign in")


def test_support_goes_from_an_address_to_why_a_mail_did_not_come(new_context, operator, office):
    person = office.person(tenant=unique(), name="Ana Example")
    bounce(person, "Your invoice")
    person.wait_for(person.tell("NOTE", "Your receipt"), "skipped", "bounced")
    page = signed_in(new_context(), operator)
    page.goto(f"{operator.url}/console")
    page.get_by_role("searchbox").fill(f"  {person.email.upper()} ")
    page.keyboard.press("Enter")
    page.get_by_role("link", name=person.recipient).click()
    expect(page.locator(".notice")).to_contain_text(f"{person.email} bounced at")
    receipt, invoice = page.get_by_role("listitem").all()
    expect(receipt).to_contain_text("had bounced")
    expect(invoice).to_contain_text(f"to {person.email}")

    page.get_by_label("Outcome").select_option("failed")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("listitem")).to_contain_text("Your invoice")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("status")).to_have_text("1 failure was dismissed.")

    page.get_by_role("link", name="Figures").click()
    page.get_by_role("link", name="Day").click()
    page.get_by_role("link", name="NOTE").first.click()
    expect(page.locator(".plot.failed rect").last).to_be_visible()


def test_edited_data_is_previewed_in_a_frame_of_no_origin_and_sent_as_a_test(
    new_context, operator, office
):
    person = office.person()
    page = signed_in(new_context(), operator)
    page.goto(f"{operator.url}/console/types")
    page.get_by_role("link", name="NOTE", exact=True).click()
    mail = page.frame_locator("iframe").locator("body")
    expect(mail).to_have_css("background-color", "rgb(244, 244, 245)")
    page.get_by_label("Example data").fill('{"text": "Edited"}')
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="el", exact=True).click()
    expect(page.get_by_role("listitem")).to_contain_text("Κάποιος έγραψε: Edited")
    expect(mail).to_contain_text("Κάποιος έγραψε: Edited")
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None

    page.get_by_label("Recipient").fill(person.recipient)
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_role("status")).to_contain_text("The test was accepted")
    person.wait_for_mail()
    assert person.subjects == ["Edited"]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_pages_are_accessible_fit_and_keep_text_as_text(
    new_context, operator, office, scheme, width
):
    person = office.person(MARKUP + "w" * 200, MARKUP + scheme, name=MARKUP)
    bounce(person, MARKUP)
    message = person.tell("EVERYWHERE", MARKUP, key=MARKUP, actor=MARKUP)
    context = new_context(color_scheme=scheme, viewport={"width": width, "height": 800})
    page = signed_in(context, operator)
    for path, query, quotes in (
        ("", {}, False),
        ("/sign-in", {"back": MARKUP}, False),
        ("/recipients", {"id": person.recipient, **person.space}, True),
        ("/messages", {"key": MARKUP, **person.space}, True),
        ("/messages", {"id": message}, True),
        ("/search", {"q": MARKUP}, True),
        ("/failures", person.space, True),
        ("/figures", {}, False),
        ("/types", {}, False),
        ("/types", {"name": "CHAT"}, False),
    ):
        assert page.goto(f"{operator.url}/console{path}?{urlencode(query)}").ok
        assert page.locator("mark").count() == 0, path
        assert not quotes or MARKUP in page.inner_text("main"), path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert axe_violations(page) == {}, path


def test_an_operator_retries_one_command_that_was_set_aside_and_discards_another(
    new_context, start_server, database
):
    database.query("ALTER TABLE pgbell.messages ADD CONSTRAINT broken CHECK (tenant = '')")
    with database.connect(autocommit=True) as connection:
        for tenant in ("kept", MARKUP):
            notify(connection, "ana", tenant=tenant)
    database.query("UPDATE pgbell.commands SET called_at = '2020-01-01'; SELECT pgbell.flush()")
    database.query("ALTER TABLE pgbell.messages DROP CONSTRAINT broken")
    server = start_server()
    operator = Visitor(server.url)
    operator.sign_in()
    page = signed_in(new_context(), operator)

    page.goto(f"{server.url}/console")
    expect(page.get_by_text("are set aside: 2.")).to_be_visible()
    waiting = database.value("SELECT id::text FROM pgbell.failed_commands WHERE tenant = 'kept'")
    assert "failed and is set aside" in operator.get("/messages", id=waiting).text
    page.get_by_role("link", name="See why").click()
    discarded = page.get_by_role("row").filter(has_text=MARKUP)
    expect(discarded).to_contain_text('violates check constraint "broken"')
    assert axe_violations(page) == {}
    discarded.get_by_text("Discard…").click()
    discarded.get_by_role("button", name="Discard it").click()
    expect(page.get_by_role("status")).to_have_text("1 command was discarded.")
    page.get_by_role("row").filter(has_text="kept").get_by_role("button", name="Retry").click()

    expect(page.get_by_text("Commands set aside")).to_have_count(0)
    server.reader("ana", tenant="kept").wait_for_items(1)
    assert database.value("SELECT count(*) FROM pgbell.messages") == 1
