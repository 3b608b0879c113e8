// The ledger's commit and freshness, and the chart of tasks by state.

import { count, el, fill, more, notes, notice, number } from './dom.js';
import { Failure, failureNotice, request, send } from './mcp.js';

const lifecycle = ['created', 'assigned', 'in_progress', 'delivered', 'verified', 'cancelled', 'failed'];
const [state, chart, commit, checked] = ['#ledger-state', '#chart', '#commit', '#checked'].map(id => document.querySelector(id));
const demo = state.querySelector('.demo');
const loadingTries = 6;
let checkedAt, busy;

export function startLedger() {
  document.querySelector('#refresh').addEventListener('click', refresh);
  setInterval(showAge, 10_000);
  refresh();
}

async function refresh() {
  if (busy) return;
  busy = true;
  chart.setAttribute('aria-busy', 'true');
  if (!chart.querySelector('table')) fill(chart, el('p.empty', 'Counting tasks…'));
  for (let tries = 1; ; tries++) {
    try {
      show(...await countTasks());
    } catch (failure) {
      const again = failure.code === 'ledger.loading' && tries < loadingTries;
      showFailure(failure, again);
      if (again) {
        await new Promise(resume => setTimeout(resume, 2000));
        continue;
      }
    }
    break;
  }
  chart.removeAttribute('aria-busy');
  busy = false;
}

// The archived counts are a difference, so both answers must be from one commit.
async function countTasks() {
  const ask = archived => send(request('ledger_tasks', { count_by: '"state"', archived }));
  let live = await ask('false');
  const all = await ask('true');
  if (live.facts.commit !== all.facts.commit) live = await ask('false');
  if (live.facts.commit !== all.facts.commit) throw new Failure('CHANGING', 'The ledger changed while it was being counted. Press Refresh.');
  return [live.facts, all.facts];
}

function showFailure(failure, again) {
  if (failure.code === 'ledger.loading') {
    fill(state, demo, notice('warn', 'LOADING', `The ledger has not arrived yet. ${again ? 'Asking again…' : 'Press Refresh in a while.'}`));
  } else if (failure.code === 'ledger.unavailable') {
    fill(state, demo, notice('bad', 'UNAVAILABLE', failure.message));
  } else { // This says nothing of the ledger, so what was known of it stands.
    fill(chart, failureNotice(failure)).firstChild.setAttribute('role', 'alert');
    return;
  }
  checkedAt = undefined;
  fill(commit, 'none');
  fill(checked, 'none');
  fill(chart, el('p.empty', 'There are no counts to show.'));
}

function show(live, all) {
  const caveats = [...new Set([...all.caveats, ...live.caveats.filter(line => line.startsWith('PARTIAL'))])];
  const incomplete = caveats.filter(line => /^(PARTIAL|LEFT OUT)/.test(line));
  fill(state, demo,
    all.stale && notice('warn', 'STALE', `Newer commits may exist. ${all.stale_reason ?? ''}`),
    incomplete.map(line => notice('warn', 'PARTIAL', line.replace(/^PARTIAL\W*/, ''))));
  fill(commit, all.commit);
  checkedAt = Date.now() - all.age_seconds * 1000; // by the server's count, as this clock may be wrong
  showAge();
  fill(chart, table(live, all), more('What this rests on', notes(caveats)));
}

function showAge() {
  if (checkedAt === undefined) return;
  const seconds = (Date.now() - checkedAt) / 1000;
  const [unit, size] = [['day', 86400], ['hour', 3600], ['minute', 60]].find(([, size]) => seconds >= size) ?? ['second', 1];
  fill(checked, `${count(Math.floor(seconds / size), unit, unit + 's')} ago`);
}

function table(live, all) {
  const byState = answer => new Map(answer.counts.map(row => [row.state, row.count]));
  const now = byState(live), ever = byState(all);
  const most = all.counts.reduce((most, row) => Math.max(most, row.count), 1);
  const header = (scope, ...content) => Object.assign(el('th', ...content), { scope });
  const bar = (kind, n) => {
    const part = el(`span.${kind}`);
    part.style.width = `${100 * n / most}%`;
    return n > 0 && part;
  };
  const rows = [...new Set([...lifecycle, ...ever.keys()])].map(name => {
    const here = now.get(name) ?? 0, archived = (ever.get(name) ?? 0) - here;
    return el('tr', header('row', name || '(none)'), el('td.bars', el('div', bar('live', here), bar('archived', archived))),
      el('td', number(here)), el('td', number(archived)));
  });
  return el('table.chart', el('caption', 'Tasks by state'),
    el('thead', el('tr', header('col', 'State'), el('td'), header('col', el('span.key.live'), 'Live'), header('col', el('span.key.archived'), 'Archived'))),
    el('tbody', rows),
    el('tfoot', el('tr', header('row', 'Total'), el('td'), el('td', number(live.total)), el('td', number(all.total - live.total)))));
}
