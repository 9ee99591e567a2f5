// Choosing the model that creatures think with.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, form } from "../ui/dialog.js";
import { toast } from "../ui/parts.js";

const KINDS = {
  hosted: "With a key",
  server: "Your own server",
  embedded: "Free, and small",
  entry: "From config.toml",
};

function fieldsFor({ kind, model, key_name, has_key, address, about }) {
  const id = field(
    "Model",
    h("input", { name: "id", value: model, required: true, placeholder: "Its name on the server" }),
  );
  const key = {
    name: "key",
    type: "password",
    autocomplete: "off",
    required: !has_key,
    placeholder: has_key && "Already set",
  };
  if (kind === "hosted")
    return h(
      ".pair",
      field("API key", h("input", key), `Kept on this machine as ${key_name}. No creature sees it.`),
      id,
    );
  if (kind === "server")
    return h(".pair", field("Address", h("input", { name: "address", type: "url", placeholder: address })), id);
  return about ? h("p.quiet", about) : "";
}

export function modelForm(offers, buttons = [], done = () => {}) {
  const fields = h("div", fieldsFor(offers[0]));
  const choices = offers.map((offer, at) => {
    const onchange = () => fields.replaceChildren(fieldsFor(offer));
    const radio = h("input", { type: "radio", name: "offer", value: at, checked: !at, onchange });
    return h("label.choice", radio, h("b", offer.title), h("small", offer.has_key ? "Key is set" : KINDS[offer.kind]));
  });
  const body = [h("fieldset.choices.many", h("legend", "Provider"), choices), fields];
  return form(body, [...buttons, h("button.button.primary", "Use this model")], async ({ offer, id, key, address }) => {
    const { prefix, model } = offers[offer];
    const { main } = await send("PUT", "models/main", {
      model: prefix + (id?.trim() ?? model),
      key: key || null,
      address: address || null,
    });
    toast(`Creatures now think with ${main}.`);
    done();
  });
}
