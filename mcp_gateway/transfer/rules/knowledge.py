"""Importing skills and observations."""

from msgspec.structs import replace

from eventlog.events.observations import ObservationLogged
from mcp_gateway.core.arguments import Title
from mcp_gateway.core.draft import Draft, readable_id
from mcp_gateway.knowledge.rules.observations import LogObservation
from mcp_gateway.knowledge.rules.skills import SaveSkill, save_skill
from mcp_gateway.memory.rules import links
from mcp_gateway.transfer.rules.items import ItemResult, Locator, digest_of


class ObservationItem(LogObservation, frozen=True, kw_only=True):
    part: Locator = ""
    agent_name: Title | None = None


def import_skill(draft: Draft, item: SaveSkill) -> ItemResult:
    existed = item.slug in draft.state.skills
    unresolved = [link.to for link in item.links or () if not links.resolve(draft, link.to, link.kind)]
    known = None if item.links is None else tuple(link for link in item.links if link.to not in unresolved)
    save_skill(draft, replace(item, links=known), link_mentions=known is None)
    if known is None:
        unresolved = links.resolve_mentions(draft, draft.state.skills[item.slug].text)[1]
    return ItemResult(
        "unchanged" if not draft.events else "updated" if existed else "created",
        item.slug,
        unresolved=unresolved or None,
    )


def import_observation(draft: Draft, item: ObservationItem) -> ItemResult:
    observation_id = readable_id("obs", item.content, digest_of(draft.state.name, item), long=True)
    if draft.state.find(observation_id):
        return ItemResult("unchanged", observation_id)
    draft.emit(
        ObservationLogged(
            observation_id,
            item.content,
            item.category,
            item.token,
            item.metadata or None,
            item.run_at,
            item.agent_name,
        )
    )
    return ItemResult("created", observation_id)
