/* page.c - writes the survey into the web page fabric.html, with the script fabric.js that draws
 * it. The script puts every text into the page as text, never as markup. */
#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "engine/installed.h"
#include "tools/fabric/report.h"

#define PLACEHOLDER "<!-- survey -->"

/* Returns [PORT, RATE, PEER'S KIND, PEER'S GUID or name, PEER'S PORT or NIC]. */
static json_t *link_json(const struct fabric_port *port, struct pool *pool)
{
    const struct fabric_port *peer = port->peer;
    const char *rate = link_rate_text(port->rate, pool);

    if (port_is_on_switch(peer))
        return json_pack("[issoi]", port->number, rate, "switch",
                         fabric_guid_json(peer->device->guid), peer->number);
    if (peer->node)
        return json_pack("[issoo]", port->number, rate, "node", json_from_text(peer->node->name),
                         json_from_text(peer->rail ? peer->rail->nic : ""));
    return json_pack("[issss]", port->number, rate, device_is_host(peer->device) ? "host" : "other",
                     peer->device->name, "");
}

/* Two adapters that are cabled to each other are drawn like switches. */
static bool is_drawn(const struct fabric_device *device)
{
    const struct fabric_port *port = device_next_link(device, 0);

    return device->type == DEVICE_SWITCH || (port && !port_is_on_switch(port->peer));
}

static json_t *switches_json(const struct fabric *fabric)
{
    json_t *switches = json_must(json_array());
    struct pool pool = { 0 };

    FOR_EACH_DEVICE (device, &fabric->topology) {
        json_t *links;

        if (!is_drawn(device))
            continue;
        links = json_must(json_array());
        FOR_EACH_LINK (port, device)
            json_push(links, link_json(port, &pool));
        json_push(switches, json_pack("{s:s, s:o, s:i, s:o}", "name", device->name, "guid",
                                      fabric_guid_json(device->guid), "level", device->level,
                                      "links", links));
    }
    pool_free(&pool);
    return switches;
}

/* Inside a script element, "<" could begin its end tag or a comment. */
static void add_survey(const struct survey *survey, struct buffer *page)
{
    json_t *fabrics = json_must(json_array()), *findings = json_must(json_array()), *whole;
    struct buffer text = { 0 };

    FOR_EACH (fabric, &survey->fabrics) {
        json_t *object = fabric_summary_json(survey, fabric);

        json_put(object, "devices", switches_json(fabric));
        json_push(fabrics, object);
    }
    FOR_EACH (finding, &survey->findings) {
        json_t *object = fabric_finding_json(finding);

        if (finding->fabric)
            json_put(object, "index", json_integer(finding->fabric - survey->fabrics.items));
        json_push(findings, object);
    }
    whole = json_must(json_pack("{s:o, s:o}", "fabrics", fabrics, "findings", findings));
    json_append_to(&text, whole);
    for (const char *at = buffer_text(&text); *at;) {
        const size_t length = strcspn(at, "<");

        buffer_add(page, at, length);
        buffer_add_text(page, at[length] ? "\\u003c" : "");
        at += length + (at[length] != '\0');
    }
    buffer_free(&text);
    json_decref(whole);
}

static int add_installed(const char *name, struct buffer *text, struct error *err)
{
    char *path = installed_data_path(name);
    const int result = file_read(path, FILE_INPUT_LIMIT, text, err);

    free(path);
    return result;
}

int fabric_report_page(const struct survey *survey, struct buffer *page, struct error *err)
{
    struct buffer frame = { 0 };
    int result = add_installed("fabric.html", &frame, err);
    const char *mark = strstr(buffer_text(&frame), PLACEHOLDER);

    if (result == 0 && !mark)
        result = error_set(err, ERR_INPUT, "the installed fabric.html is damaged");
    if (result == 0) {
        buffer_add(page, frame.data, (size_t)(mark - frame.data));
        buffer_add_text(page, "<script id=\"survey\" type=\"application/json\">");
        add_survey(survey, page);
        buffer_add_text(page, "</script>\n<script>\n");
        result = add_installed("fabric.js", page, err);
        buffer_printf(page, "</script>%s", mark + strlen(PLACEHOLDER));
    }
    buffer_free(&frame);
    return result;
}
