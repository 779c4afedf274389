import pytest
from playwright.sync_api import expect


def test_on_a_wide_screen_it_stays_in_sight_and_signs_a_person_out(world, browser):
    page = world.page(browser, viewport={"width": 1280, "height": 400})
    page.goto("/admin/connect/")
    page.mouse.move(800, 200)
    page.mouse.wheel(0, 2000)
    expect(page.get_by_role("heading", name="Connect an agent")).not_to_be_in_viewport()
    sidebar = page.get_by_role("navigation", name="Main")
    expect(sidebar).to_be_in_viewport(ratio=0.99)
    sidebar.get_by_text("unfold_more").click()
    sidebar.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/admin/login/**")


@pytest.mark.parametrize("scripts", [True, False])
def test_on_a_phone_it_opens_and_closes(world, browser, scripts):
    page = world.page(browser, viewport={"width": 390, "height": 700}, java_script_enabled=scripts)
    page.goto("/admin/runs/run/")
    sidebar = page.get_by_role("navigation", name="Main")
    for button in ("Open the menu", "Close the menu"):
        expect(sidebar).to_be_visible(visible=button == "Close the menu")
        page.get_by_role("button", name=button).click()
    expect(sidebar).to_be_hidden()
    page.get_by_role("button", name="Open the menu").click()
    sidebar.get_by_role("link", name="Insights").click()
    page.wait_for_url("**/admin/insights/")
