/* Draws the survey that "railyard fabric --html" has put into the page. Names come from the fabric,
 * where anyone can choose them, so they are only ever set as text. */
'use strict';

/* A larger fabric shows only its faulty cables and those of the chosen switch. */
const MOST_CABLES_DRAWN = 600;
const MOST_MATCHES = 20;
const FINDINGS_AT_A_TIME = 100;

const survey = JSON.parse(document.getElementById('survey').textContent);
const byName = new Intl.Collator('en', { numeric: true }).compare;
const actions = new WeakMap();
/* Each place has a name to search for, a line of text, and a switch or a port to show. */
const places = [];
let chosenSwitches = [];

function add(parent, tag, className = '', text = '') {
    const element = parent.appendChild(document.createElement(tag));

    element.className = className;
    element.textContent = text;
    return element;
}

function addButton(parent, className, text, action) {
    actions.set(add(parent, 'button', className, text), action);
}

function emptied(id) {
    const element = document.getElementById(id);

    element.textContent = '';
    return element;
}

function findingText(finding) {
    const subject = [finding.node, finding.nic].filter(Boolean).join(' ');

    return subject ? `${subject}: ${finding.text}` : finding.text;
}

function severity(findings) {
    if (findings.some(finding => finding.type === 'fault'))
        return 'fault';
    return findings.length ? 'note' : '';
}

function indexFabric(fabric) {
    fabric.byGuid = new Map();
    fabric.cables = 0;
    for (const device of fabric.devices) {
        Object.assign(device, { fabric, findings: [], ports: new Map() });
        fabric.byGuid.set(device.guid, device);
        for (const [number, rate, kind, peer, peerPort] of device.links) {
            device.ports.set(number, { device, number, rate, kind, peer, peerPort, findings: [] });
            fabric.cables += kind === 'switch' ? 0.5 : 0;
        }
    }
}

/* A switch that has vanished, or a port that has no link, is added so that it can be marked. */
function attachFinding(finding) {
    const fabric = survey.fabrics[finding.index];

    if (!fabric || !finding.switch)
        return;
    const { name, guid, port: number } = finding.switch;
    if (!fabric.byGuid.has(guid)) {
        const absent = { name, guid, level: 0, fabric, findings: [], ports: new Map(), isAbsent: true };

        fabric.byGuid.set(guid, absent);
        fabric.devices.push(absent);
    }
    const device = fabric.byGuid.get(guid);
    device.findings.push(finding);
    finding.place = { device };
    if (number === null)
        return;
    if (!device.ports.has(number))
        device.ports.set(number, { device, number, kind: 'absent', findings: [] });
    finding.place = device.ports.get(number);
    finding.place.findings.push(finding);
    if (finding.place.kind === 'switch') {
        const peer = fabric.byGuid.get(finding.place.peer);

        peer.findings.push(finding);
        peer.ports.get(finding.place.peerPort).findings.push(finding);
    }
}

function peerText(port) {
    if (port.kind === 'absent')
        return 'no link';
    if (port.kind === 'switch')
        return `${port.device.fabric.byGuid.get(port.peer).name} port ${port.peerPort}, ${port.rate}`;
    return `${`${port.peer} ${port.peerPort}`.trim()}, ${port.rate}`;
}

function sortedPorts(device) {
    return [...device.ports.values()].sort((a, b) => a.number - b.number);
}

/* A box has room only for what tells switches apart. A managed switch is described as
 * "MF0;leaf1:MQM8700/U1", and all unmanaged ones alike, so that their GUID is added. */
function label(name) {
    return name.replace(/^.* 0x([0-9a-f]{16})$/, '$1').replace(/^MF0;([^:]+):[^/]*(\/.*)?\/U1$/, '$1$2');
}

function drawSwitch(row, device) {
    device.element = add(row, 'div', `switch ${severity(device.findings)} ${device.isAbsent ? 'absent' : ''}`);
    device.element.title = device.name;
    add(device.element, 'b', '', label(device.name));
    actions.set(device.element, () => choose([{ device }]));
    places.push({ name: device.name, text: `${device.name} (${device.fabric.fabric})`, at: { device } });
    const cells = add(device.element, 'div', 'ports');
    for (const port of sortedPorts(device)) {
        if (port.kind === 'switch' || port.kind === 'other')
            continue;
        port.element = add(cells, 'i', `${port.kind} ${severity(port.findings)}`);
        port.element.title = `port ${port.number}: ${peerText(port)}`;
        actions.set(port.element, () => choose([port]));
        if (port.kind !== 'absent')
            places.push({ name: port.peer, text: `${peerText(port)}, at ${device.name} port ${port.number}`, at: port });
    }
}

function drawFabric(fabric) {
    const section = add(document.querySelector('main'), 'section');
    const levels = [...new Set(fabric.devices.map(device => device.level))].sort((a, b) => b - a);

    add(section, 'h2', '', fabric.fabric);
    add(section, 'p', '', `${fabric.healthy} of ${fabric.nodes} nodes healthy, ${fabric.switches} switches, ` +
        `from ${fabric.source} at ${fabric.time}`);
    fabric.picture = add(section, 'div', 'picture');
    fabric.lines = fabric.picture.appendChild(document.createElementNS('http://www.w3.org/2000/svg', 'svg'));
    fabric.devices.sort((a, b) => byName(a.name, b.name));
    for (const level of levels) {
        const row = add(fabric.picture, 'div', 'level');

        fabric.devices.filter(device => device.level === level).forEach(device => drawSwitch(row, device));
    }
}

function cableEnd(device, other) {
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight, offsetParent } = device.element;

    return [offsetLeft + offsetWidth / 2, offsetParent.offsetTop + offsetTop + (device.level > other.level ? offsetHeight : 0)];
}

/* All positions are read before any line is added, so that the page is laid out only once. */
function drawCables(fabric) {
    const lines = [];

    for (const device of fabric.devices) {
        for (const port of device.ports.values()) {
            if (port.kind !== 'switch' || port.peer < device.guid)
                continue;
            const peer = fabric.byGuid.get(port.peer);
            const isChosen = chosenSwitches.includes(device) || chosenSwitches.includes(peer);
            const look = severity(port.findings) || (isChosen ? 'chosen' : '');

            if (look || fabric.cables <= MOST_CABLES_DRAWN)
                lines.push({ look, ends: [...cableEnd(device, peer), ...cableEnd(peer, device)] });
        }
    }
    fabric.lines.textContent = '';
    for (const { look, ends } of lines.sort((a, b) => byName(a.look, b.look))) {
        const line = fabric.lines.appendChild(document.createElementNS(fabric.lines.namespaceURI, 'line'));

        line.setAttribute('class', look);
        ['x1', 'y1', 'x2', 'y2'].forEach((name, i) => line.setAttribute(name, ends[i]));
    }
}

function listFindings(parent, findings) {
    for (const finding of findings.slice(0, FINDINGS_AT_A_TIME))
        addButton(parent, finding.type, findingText(finding), () => finding.place && choose([finding.place]));
    if (findings.length > FINDINGS_AT_A_TIME) {
        addButton(parent, '', `Show more (${findings.length - FINDINGS_AT_A_TIME} left)`, button => {
            button.remove();
            listFindings(parent, findings.slice(FINDINGS_AT_A_TIME));
        });
    }
}

function describe(parent, place) {
    const { device } = place;

    add(parent, 'h2', '', place.number ? `${device.name} port ${place.number}` : device.name);
    add(parent, 'p', '', place.number ? peerText(place) : device.guid);
    listFindings(parent, (place.number ? place : device).findings);
    for (const port of place.number ? [] : sortedPorts(device))
        addButton(parent, severity(port.findings), `${port.number}: ${peerText(port)}`, () => choose([port]));
}

function choose(chosen) {
    const details = emptied('details');

    document.querySelectorAll('.switch.chosen, i.chosen').forEach(element => element.classList.remove('chosen'));
    chosenSwitches = chosen.map(place => place.device);
    for (const place of chosen) {
        [place.element, place.device.element].filter(Boolean).forEach(element => element.classList.add('chosen'));
        describe(details, place);
    }
    survey.fabrics.forEach(drawCables);
    if (chosen.length)
        chosen[0].device.element.scrollIntoView({ block: 'center' });
}

/* A whole name is shown at once, on every fabric. */
function search(typed) {
    const text = typed.trim().toLowerCase();
    const matches = emptied('matches');
    const found = text ? places.filter(place => place.name.toLowerCase().includes(text)) : [];
    const exact = found.filter(place => place.name.toLowerCase() === text).slice(0, MOST_MATCHES);
    const listed = exact.length ? exact : found.sort((a, b) => byName(a.name, b.name));

    for (const place of listed.slice(0, MOST_MATCHES))
        addButton(matches, place.look || '', place.text, () => choose(place.at ? [place.at] : []));
    if (text && !listed.length)
        add(matches, 'p', '', 'Nothing has that name.');
    if (listed.length > MOST_MATCHES)
        add(matches, 'p', '', `${listed.length - MOST_MATCHES} more match.`);
    choose(exact.map(place => place.at).filter(Boolean));
}

function showFindings() {
    const parent = emptied('findings');

    for (const [type, heading] of [['fault', 'Faults'], ['note', 'Notes']]) {
        const findings = survey.findings.filter(finding => finding.type === type);

        add(parent, 'h2', '', `${heading}: ${findings.length || 'none'}`);
        listFindings(add(parent, 'div'), findings);
    }
}

function searchAddress() {
    const input = document.getElementById('search');

    input.value = new URLSearchParams(location.hash.slice(1)).get('find') || '';
    search(input.value);
}

survey.fabrics.forEach(indexFabric);
survey.findings.forEach(attachFinding);
survey.fabrics.forEach(drawFabric);
for (const finding of survey.findings)
    if (finding.kind === 'missing' || (finding.kind === 'unidentified' && finding.node))
        places.push({ name: finding.node, text: findingText(finding), look: finding.type, at: finding.place });
showFindings();
searchAddress();

document.getElementById('search').addEventListener('input', event => search(event.target.value));
window.addEventListener('hashchange', searchAddress);
window.addEventListener('resize', () => survey.fabrics.forEach(drawCables));
document.addEventListener('click', event => {
    let element = event.target;

    while (element && !actions.has(element))
        element = element.parentElement;
    if (element)
        actions.get(element)(element);
});
