"""Questions that an owner would ask, by title. docs/sql.md shows the same."""

EXAMPLES = {
    "Contested topics": """\
SELECT subject AS topic, count(DISTINCT by) AS agents, count(*) AS claims
FROM events
WHERE type = 'topic_claimed'
GROUP BY topic
HAVING agents > 1
ORDER BY agents DESC, claims DESC, topic""",
    "Time to finish a task, by agent": """\
SELECT ended_by AS agent, count(*) AS tasks,
  round(median(epoch(ended_at - started_at)) / 60, 1) AS median_minutes
FROM tasks
WHERE status = 'completed' AND started_at IS NOT NULL
GROUP BY agent
ORDER BY tasks DESC, agent""",
    "Rules that no agent has read": """\
SELECT id, title, created_by, created_at
FROM memories
WHERE type = 'rule' AND status = 'current'
  AND id NOT IN (SELECT memory_id FROM memory_uses WHERE days_used > 0)
ORDER BY created_at""",
    "Who changed the rules in the last 30 days": """\
SELECT updated_at, updated_by, id, version, status, title
FROM memory_versions
WHERE id IN (SELECT id FROM memory_versions WHERE type = 'rule')
  AND updated_at > now() - INTERVAL 30 DAY
ORDER BY updated_at DESC, id, version DESC""",
    "Memories that agents keep rewriting": """\
SELECT id, arg_max(title, version) AS title, max(version) AS versions,
  list(DISTINCT updated_by ORDER BY updated_by) AS agents
FROM memory_versions
GROUP BY id
HAVING versions > 2 AND count(DISTINCT updated_by) > 1
ORDER BY versions DESC, id""",
    "Memories that rest on something outdated": """\
SELECT memory.id, memory.title, basis.id AS rests_on, basis.status
FROM links
JOIN memories memory ON memory.id = from_id
JOIN memories basis ON basis.id = to_id
WHERE kind IN ('depends_on', 'derived_from')
  AND memory.status = 'current' AND basis.status NOT IN ('current', 'proposed')
ORDER BY memory.id, rests_on""",
    "Objections in ballots": """\
SELECT votes.memory_id, ballots.status AS outcome, agent, comment
FROM votes
JOIN ballots ON ballots.n = ballot_n
WHERE verdict = 'reject'
ORDER BY votes.n DESC""",
    "Tasks that hold up the most work": """\
SELECT blocker.id, blocker.title, blocker.status, count(*) AS waiting
FROM tasks waiter, unnest(waiter.deps) AS deps(dep)
JOIN tasks blocker ON blocker.id = dep
WHERE waiter.status IN ('pending', 'blocked') AND blocker.status <> 'completed'
GROUP BY ALL
ORDER BY waiting DESC, blocker.id""",
    "Agents that let their leases run out": """\
SELECT data ->> 'holder' AS agent,
  count(*) FILTER (type = 'claim_lapsed') AS topics,
  count(*) FILTER (type = 'lease_lapsed') AS tasks
FROM events
WHERE type IN ('claim_lapsed', 'lease_lapsed')
GROUP BY agent
ORDER BY count(*) DESC, agent""",
    "Changes by day and agent": """\
SELECT at::DATE AS day, by AS agent, count(*) AS changes
FROM events
WHERE at > now() - INTERVAL 14 DAY
GROUP BY ALL
ORDER BY day DESC, changes DESC, agent""",
}
