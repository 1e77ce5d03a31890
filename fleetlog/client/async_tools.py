# Generated from the operation table by `python -m ops.generate`. Do not edit.
# `call` returns plain JSON, and each method's return type says which keys that has.
# mypy: disable-error-code="return-value"
"""One coroutine for each tool."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, Unpack

from fleetlog.client import results
from fleetlog.client.arguments import When, Where, WhereWithoutAgentId
from fleetlog.connection import Json


class AsyncTools(ABC):
    @abstractmethod
    async def call(self, operation: str, /, **arguments: Any) -> Json: ...

    async def get_context(
        self,
        query: str | None = None,
        *,
        files: list[str] | None = None,
        limit: int | None = None,
        min_score: float | None = None,
        **where: Unpack[Where],
    ) -> results.Context:
        """Call this first, unless a hook says you are briefed. Gives every rule, the user's profile, and
        the memories and handoffs that bear on `query`."""
        return await self.call(
            "get_context", query=query, files=files, limit=limit, min_score=min_score, **where
        )

    async def get_delta(
        self,
        *,
        since: When | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        **where: Unpack[Where],
    ) -> results.Delta:
        """The memories created, updated or deleted since your last call, a `cursor`, or `since` (such as
        2h)."""
        return await self.call("get_delta", since=since, cursor=cursor, limit=limit, **where)

    async def get_inbox(
        self, *, wait_seconds: float | None = None, all: bool | None = None, **where: Unpack[Where]
    ) -> results.Inbox:
        """Your messages, open votes, conflicts, tasks and lost claims. `wait_seconds` waits for a new one."""
        return await self.call("get_inbox", wait_seconds=wait_seconds, all=all, **where)

    async def remember(
        self,
        content: str,
        *,
        type: str | None = None,
        title: str | None = None,
        tags: list[str] | None = None,
        files: list[str] | None = None,
        links: Sequence[str | results.LinkInput | results.Link] | None = None,
        id: str | None = None,
        propose: bool | None = None,
        occurred_at: When | None = None,
        expires: When | None = None,
        metadata: Json | None = None,
        sources: Sequence[str | results.SourceInput | Json] | None = None,
        code_terms: list[str] | None = None,
        voters: list[str] | None = None,
        **where: Unpack[Where],
    ) -> results.Remembered:
        """Keep one fact, lesson, decision or rule for all agents. Rules are always in context. Near twins
        come back in `similar`. `propose` puts it to a vote first."""
        return await self.call(
            "remember",
            content=content,
            type=type,
            title=title,
            tags=tags,
            files=files,
            links=links,
            id=id,
            propose=propose,
            occurred_at=occurred_at,
            expires=expires,
            metadata=metadata,
            sources=sources,
            code_terms=code_terms,
            voters=voters,
            **where,
        )

    async def brain_remember(
        self, text: str, *, kind: str | None = None, **where: Unpack[Where]
    ) -> results.Remembered:
        """Short form of `remember`, for a correction or a decision."""
        return await self.call("brain_remember", text=text, kind=kind, **where)

    async def update_memory(
        self,
        id: str,
        *,
        content: str | None = None,
        append: str | None = None,
        find: str | None = None,
        replace: str | None = None,
        type: str | None = None,
        title: str | None = None,
        tags: list[str] | None = None,
        files: list[str] | None = None,
        links: Sequence[str | results.LinkInput | results.Link] | None = None,
        unlink: list[str] | None = None,
        status: str | None = None,
        restore: bool | None = None,
        reason: str | None = None,
        expected_version: int | None = None,
        propose: bool | None = None,
        occurred_at: When | None = None,
        expires: When | None = None,
        metadata: Json | None = None,
        sources: Sequence[str | results.SourceInput | Json] | None = None,
        code_terms: list[str] | None = None,
        moved_to: str | None = None,
        voters: list[str] | None = None,
        **where: Unpack[Where],
    ) -> results.Versioned:
        """Change a memory: give new fields, `append` text, or `find` and `replace` a passage. `links` adds
        links."""
        return await self.call(
            "update_memory",
            id=id,
            content=content,
            append=append,
            find=find,
            replace=replace,
            type=type,
            title=title,
            tags=tags,
            files=files,
            links=links,
            unlink=unlink,
            status=status,
            restore=restore,
            reason=reason,
            expected_version=expected_version,
            propose=propose,
            occurred_at=occurred_at,
            expires=expires,
            metadata=metadata,
            sources=sources,
            code_terms=code_terms,
            moved_to=moved_to,
            voters=voters,
            **where,
        )

    async def forget(
        self,
        id: str,
        *,
        reason: str | None = None,
        expected_version: int | None = None,
        **where: Unpack[Where],
    ) -> results.Versioned:
        """Hide a memory, handoff, observation or skill from all but history. update_memory(restore=true)
        undoes it."""
        return await self.call("forget", id=id, reason=reason, expected_version=expected_version, **where)

    async def brain_recall(
        self,
        query: str | None = None,
        *,
        kinds: list[str] | None = None,
        tags: list[str] | None = None,
        files: list[str] | None = None,
        by: str | None = None,
        since: When | None = None,
        until: When | None = None,
        min_score: float | None = None,
        limit: int | None = None,
        **where: Unpack[Where],
    ) -> results.Recalled:
        """Search memories, handoffs, skills, tasks, observations, docs, commits, issues and conversations.
        A score under 0.23 is no match. With no query: kept memories and open threads."""
        return await self.call(
            "brain_recall",
            query=query,
            kinds=kinds,
            tags=tags,
            files=files,
            by=by,
            since=since,
            until=until,
            min_score=min_score,
            limit=limit,
            **where,
        )

    async def find_similar(
        self, content: str, *, limit: int | None = None, **where: Unpack[Where]
    ) -> results.Similar:
        """The memories nearest to a text, or titled so. Above a cosine of 0.92, read the match and update
        it rather than add a twin."""
        return await self.call("find_similar", content=content, limit=limit, **where)

    async def get_memory(
        self,
        id: str,
        *,
        version: int | None = None,
        as_of: When | None = None,
        depth: int | None = None,
        **where: Unpack[Where],
    ) -> results.Opened:
        """Open any id that a search gave, whole, with its links to `depth`. `version` or `as_of` gives an
        earlier text."""
        return await self.call("get_memory", id=id, version=version, as_of=as_of, depth=depth, **where)

    async def get_stale_memories(
        self, *, days: float | None = None, limit: int | None = None, **where: Unpack[Where]
    ) -> results.StaleMemories:
        """Memories to check: unused for `days`, expired, or left behind by the code."""
        return await self.call("get_stale_memories", days=days, limit=limit, **where)

    async def leave_handoff(
        self,
        summary: str,
        *,
        open_threads: list[str] | None = None,
        closes: list[str] | None = None,
        work: str | None = None,
        files: list[str] | None = None,
        branch: str | None = None,
        commit: str | None = None,
        **where: Unpack[Where],
    ) -> results.Created:
        """Before you stop, say what you did and what is left open (up to 6 threads). It replaces your
        earlier threads."""
        return await self.call(
            "leave_handoff",
            summary=summary,
            open_threads=open_threads,
            closes=closes,
            work=work,
            files=files,
            branch=branch,
            commit=commit,
            **where,
        )

    async def claim_topic(
        self,
        topic_name: str,
        *,
        ttl_seconds: int | None = None,
        wait_seconds: float | None = None,
        reason: str | None = None,
        **where: Unpack[Where],
    ) -> results.Claimed:
        """Hold a topic or path so that other agents keep off it. One ending in / covers all under it.
        Claim again to renew."""
        return await self.call(
            "claim_topic",
            topic_name=topic_name,
            ttl_seconds=ttl_seconds,
            wait_seconds=wait_seconds,
            reason=reason,
            **where,
        )

    async def release_topic(
        self,
        topic_name: str,
        *,
        fencing_token: int | None = None,
        force: bool | None = None,
        expected_holder: str | None = None,
        **where: Unpack[Where],
    ) -> results.Released:
        """Free a topic that you hold. `force` frees another's, and tells them."""
        return await self.call(
            "release_topic",
            topic_name=topic_name,
            fencing_token=fencing_token,
            force=force,
            expected_holder=expected_holder,
            **where,
        )

    async def vote(
        self,
        memory_id: str,
        verdict: Literal["abstain", "approve", "reject"],
        *,
        comment: str | None = None,
        voters: list[str] | None = None,
        ballot_n: int | None = None,
        **where: Unpack[Where],
    ) -> results.Tally:
        """Vote on a proposed memory, or ratify a current one. More than half of the voters, and at least
        two, approve it."""
        return await self.call(
            "vote",
            memory_id=memory_id,
            verdict=verdict,
            comment=comment,
            voters=voters,
            ballot_n=ballot_n,
            **where,
        )

    async def notify(
        self,
        agent_id: str,
        message: str,
        *,
        sender: str | None = None,
        expires: When | None = None,
        reply_to: str | None = None,
        **where: Unpack[WhereWithoutAgentId],
    ) -> results.MessageId:
        """Message one agent, a role with @role, all with *, or the person in charge with owner."""
        return await self.call(
            "notify",
            agent_id=agent_id,
            message=message,
            sender=sender,
            expires=expires,
            reply_to=reply_to,
            **where,
        )

    async def post_to_board(
        self,
        kind: str,
        text: str | None = None,
        *,
        files: list[str] | None = None,
        close: str | None = None,
        **where: Unpack[Where],
    ) -> results.Posted:
        """Tell the other agents what you are doing. Post `editing` with `files` before you edit: it warns
        of conflicts."""
        return await self.call("post_to_board", kind=kind, text=text, files=files, close=close, **where)

    async def get_board(self, *, since: When | None = None, **where: Unpack[Where]) -> results.Board:
        """Who is doing what now: posts, agents, claims and open ballots."""
        return await self.call("get_board", since=since, **where)

    async def create_task(
        self,
        title: str,
        *,
        description: str | None = None,
        assignee: str | None = None,
        deps: list[str] | None = None,
        priority: int | None = None,
        tags: list[str] | None = None,
        parent: str | None = None,
        id: str | None = None,
        not_before: When | None = None,
        metadata: Json | None = None,
        **where: Unpack[Where],
    ) -> results.TaskCreated:
        """Add a task to the shared queue. It is ready once its `deps` are completed."""
        return await self.call(
            "create_task",
            title=title,
            description=description,
            assignee=assignee,
            deps=deps,
            priority=priority,
            tags=tags,
            parent=parent,
            id=id,
            not_before=not_before,
            metadata=metadata,
            **where,
        )

    async def update_task(
        self,
        task_id: str,
        *,
        branch: str | None = None,
        commit: str | None = None,
        status: str | None = None,
        comment: str | None = None,
        title: str | None = None,
        description: str | None = None,
        assignee: str | None = None,
        deps: list[str] | None = None,
        priority: int | None = None,
        tags: list[str] | None = None,
        parent: str | None = None,
        not_before: When | None = None,
        fencing_token: int | None = None,
        takeover: bool | None = None,
        seen_n: int | None = None,
        metadata: Json | None = None,
        **where: Unpack[Where],
    ) -> results.TaskUpdated:
        """Change a task's status or fields, or comment on it. Once it is leased, only its holder sets the
        status, unless `takeover`."""
        return await self.call(
            "update_task",
            branch=branch,
            commit=commit,
            task_id=task_id,
            status=status,
            comment=comment,
            title=title,
            description=description,
            assignee=assignee,
            deps=deps,
            priority=priority,
            tags=tags,
            parent=parent,
            not_before=not_before,
            fencing_token=fencing_token,
            takeover=takeover,
            seen_n=seen_n,
            metadata=metadata,
            **where,
        )

    async def get_tasks(
        self,
        task_id: str | None = None,
        *,
        query: str | None = None,
        status: str | list[str] | None = None,
        assignee: str | None = None,
        tags: list[str] | None = None,
        ready: bool | None = None,
        limit: int | None = None,
        parent: str | None = None,
        workflow: str | None = None,
        offset: int | None = None,
        **where: Unpack[Where],
    ) -> results.Tasks:
        """List tasks, open and most urgent first. With `task_id`, that task and its whole history."""
        return await self.call(
            "get_tasks",
            task_id=task_id,
            query=query,
            status=status,
            assignee=assignee,
            tags=tags,
            ready=ready,
            limit=limit,
            parent=parent,
            workflow=workflow,
            offset=offset,
            **where,
        )

    async def claim_task(
        self,
        task_id: str | None = None,
        *,
        branch: str | None = None,
        commit: str | None = None,
        workflow: str | None = None,
        tags: list[str] | None = None,
        ttl_seconds: int | None = None,
        wait_seconds: float | None = None,
        **where: Unpack[Where],
    ) -> results.TaskClaimed:
        """Take the most urgent ready task, or `task_id`, under a lease that each update_task renews.
        `task` is null if none is ready."""
        return await self.call(
            "claim_task",
            branch=branch,
            commit=commit,
            task_id=task_id,
            workflow=workflow,
            tags=tags,
            ttl_seconds=ttl_seconds,
            wait_seconds=wait_seconds,
            **where,
        )

    async def create_workflow_dag(
        self,
        name: str,
        nodes: Sequence[str | results.NewNode] | None = None,
        *,
        add: bool | None = None,
        **where: Unpack[Where],
    ) -> results.WorkflowCreated:
        """Start a workflow, or `add` to its run. Nodes are tasks, and take create_task's fields. The name
        alone runs it again."""
        return await self.call("create_workflow_dag", name=name, nodes=nodes, add=add, **where)

    async def get_workflow(
        self,
        name: str | None = None,
        *,
        run: int | None = None,
        offset: int | None = None,
        **where: Unpack[Where],
    ) -> results.Workflow:
        """A workflow's status and nodes, with a Mermaid graph. With no name, all workflows."""
        return await self.call("get_workflow", name=name, run=run, offset=offset, **where)

    async def save_skill(
        self,
        slug: str,
        *,
        title: str | None = None,
        description: str | None = None,
        steps: Sequence[str | results.Step] | None = None,
        content: str | None = None,
        gotchas: list[str] | None = None,
        links: Sequence[str | results.LinkInput] | None = None,
        **where: Unpack[Where],
    ) -> results.SkillSaved:
        """Save a procedure as `steps` or as Markdown `content`. {{name}} marks a parameter. `steps` or
        `content` replaces the whole body; other fields left out stay as they were."""
        return await self.call(
            "save_skill",
            slug=slug,
            title=title,
            description=description,
            steps=steps,
            content=content,
            gotchas=gotchas,
            links=links,
            **where,
        )

    async def render_skill(
        self,
        slug: str | None = None,
        *,
        version: int | None = None,
        params: Json | None = None,
        **where: Unpack[Where],
    ) -> results.Skill:
        """A skill's steps, exact commands, gotchas and linked memories. With no slug, all skills."""
        return await self.call("render_skill", slug=slug, version=version, params=params, **where)

    async def log_observation(
        self,
        content: str,
        *,
        category: str | None = None,
        token: str | None = None,
        metadata: Json | None = None,
        run_at: When | None = None,
        **where: Unpack[Where],
    ) -> results.Created:
        """Log a dated finding. Unlike a memory, it never enters context."""
        return await self.call(
            "log_observation",
            content=content,
            category=category,
            token=token,
            metadata=metadata,
            run_at=run_at,
            **where,
        )

    async def get_observations(
        self,
        *,
        token: str | None = None,
        category: str | None = None,
        agent_name: str | None = None,
        since: When | None = None,
        until: When | None = None,
        limit: int | None = None,
        offset: int | None = None,
        **where: Unpack[Where],
    ) -> results.Observations:
        """Observations, newest first, by subject, category, agent and time."""
        return await self.call(
            "get_observations",
            token=token,
            category=category,
            agent_name=agent_name,
            since=since,
            until=until,
            limit=limit,
            offset=offset,
            **where,
        )

    async def get_history(
        self,
        id: str | None = None,
        *,
        by: str | None = None,
        types: list[str] | None = None,
        since: When | None = None,
        until: When | None = None,
        after: int | None = None,
        limit: int | None = None,
        words: str | None = None,
        before: int | None = None,
        newest_first: bool | None = None,
        wait_seconds: float | None = None,
        worded: bool | None = None,
        **where: Unpack[Where],
    ) -> results.History:
        """Who did what, when and why, oldest first: for a memory, task, topic or skill, or the whole
        workspace."""
        return await self.call(
            "get_history",
            id=id,
            by=by,
            types=types,
            since=since,
            until=until,
            after=after,
            limit=limit,
            words=words,
            before=before,
            newest_first=newest_first,
            wait_seconds=wait_seconds,
            worded=worded,
            **where,
        )

    async def query_sql(
        self,
        sql: str,
        *,
        limit: int | None = None,
        timeout_seconds: float | None = None,
        **where: Unpack[Where],
    ) -> results.Rows:
        """One read-only DuckDB query over this workspace, to count, rank or join. Tables: events(n, type,
        at, by, subject, data), memories, tasks, claims, observations. SHOW TABLES and DESCRIBE give the
        rest."""
        return await self.call("query_sql", sql=sql, limit=limit, timeout_seconds=timeout_seconds, **where)
