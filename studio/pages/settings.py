import reflex as rx

from studio import confirmations
from studio.components import supplies
from studio.components.basics import actions, button, callout, icon_button, labelled, loading, submit
from studio.components.channels import channels
from studio.components.confirmation import confirmation, subject
from studio.components.people import people
from studio.components.shell import shell
from studio.components.widgets import Form, KindIcon
from studio.states.settings import Connected, SettingsState

provider = SettingsState.provider


def settings() -> rx.Component:
    overridden = f"WAYLINE_MODEL is set, so {SettingsState.from_environment} is the default, whatever is chosen here."
    content = rx.el.main(
        rx.el.header(rx.el.h1("Settings")),
        rx.cond(~SettingsState.is_loaded, loading()),
        rx.el.section(
            rx.el.h2("Models"),
            rx.el.p("An agent uses the default, unless it or its flow names another model.", class_name="muted"),
            callout(rx.cond(SettingsState.from_environment, overridden, ""), "note"),
            rx.cond(SettingsState.connected, rx.el.ul(rx.foreach(SettingsState.connected, _model), class_name="list")),
            confirmation(confirmations.remove_model, SettingsState.remove(subject[0], True)),
            class_name="stack",
        ),
        rx.el.section(rx.el.h2("Connect a model"), _form(), class_name="panel stack"),
        people(),
        channels(),
        supplies.collections(),
        supplies.servers(),
        supplies.secrets(),
        class_name="page narrow",
        data_loaded=SettingsState.is_loaded,
    )
    return shell(content)


def _model(connected: Connected, index: int) -> rx.Component:
    make_default = button("Make default", look="quiet", on_click=SettingsState.make_default(connected.model))
    return rx.el.li(
        rx.el.div(
            KindIcon.create(icon="sparkles", kind="agent"),
            rx.el.div(rx.el.strong(connected.model), rx.el.small(f"{connected.where} · {connected.key}")),
            rx.cond(index == 0, rx.el.span("Default", class_name="tag"), make_default),
            icon_button("trash-2", f"Remove {connected.model}", on_click=SettingsState.remove(connected.model, False)),
        )
    )


def _form() -> rx.Component:
    choice = rx.el.select(
        rx.foreach(SettingsState.providers, lambda option: rx.el.option(option[1], value=option[0])),
        name="provider",
        value=SettingsState.provider_id,
        on_change=SettingsState.choose_provider,
    )
    address = rx.el.input(name="address", default_value=provider.address, placeholder="http://localhost:8080/v1")
    return Form.create(
        labelled("Provider", choice),
        rx.el.div(
            rx.cond(~provider.hosted, labelled("Address", address)),
            labelled("Model", rx.el.input(name="model", default_value=provider.example, spell_check=False)),
            labelled(
                rx.cond(provider.hosted, "API key", "API key, if the server asks for one"),
                rx.el.input(name="key", type="password", auto_complete="off"),
                "It is stored encrypted, and sent to this provider alone.",
            ),
            class_name="stack",
            key=SettingsState.form_key,
        ),
        callout(SettingsState.error),
        callout(SettingsState.success, "success"),
        actions(
            rx.cond(SettingsState.is_testing, rx.el.small("Calling the model…", role="status")),
            submit("Test and save", "connect", "primary", "plug", disabled=SettingsState.is_testing),
        ),
        confirmation(confirmations.replace_model),
        on_send=SettingsState.connect,
    )
