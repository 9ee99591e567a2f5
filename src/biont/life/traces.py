"""What the store holds of a creature beside its journal, as far as forgetting must reach it."""

import json
from collections.abc import Callable, Collection

from biont.life.reviews import Review
from biont.life.services import Services

GONE = "It was forgotten."


class Traces:
    def __init__(
        self,
        services: Services,
        creature: str,
        holds_phrase: Callable[[str], bool],
        given: Collection[int],
        found: Callable[[], set[int]],
    ) -> None:
        """`given` are the events that the owner named, and `found` all that are to be erased."""
        self._services = services
        self._creature = creature
        self._holds_phrase = holds_phrase
        self._given = given
        self._found = found

    def erase(self) -> None:
        database, name = self._services.database, self._creature
        self._erase_schedules()
        self._erase_subtasks()
        self._erase_mqtt()
        self._erase_programs()
        self._erase_tool_lists()
        self._erase_mail()
        for review in self.reviews():
            if review.kind == "mind":  # its proposal could never be decided without it
                database.write("UPDATE reviews SET subject = ?, why = '', note = '' WHERE id = ?", GONE, review.id)
            else:
                database.write("DELETE FROM reviews WHERE id = ?", review.id)
        for table, owner, value, change in (
            ("inbox", "creature", "why", "why = ?"),
            ("firings", "creature", "detail", "detail = ?"),
            ("creatures", "name", "detail", "detail = ?"),
            ("creatures", "name", "focus", "focus = substr(?, 1, 0)"),
            ("approved_skills", "creature", "description", "description = ?"),
            ("requests", "creature", "json_extract(record, '$.wish')", "record = json_set(record, '$.wish', ?)"),
            ("proposals", "creature", "json_extract(record, '$.message')", "record = json_set(record, '$.message', ?)"),
        ):
            for row, text in database.all(f"SELECT rowid, {value} FROM {table} WHERE {owner} = ?", name):
                if text and self._holds_phrase(text):
                    database.write(f"UPDATE {table} SET {change} WHERE rowid = ?", GONE, row)

    def _erase_mqtt(self) -> None:
        database = self._services.database
        for (text,) in database.all("SELECT record FROM mqtt WHERE creature = ?", self._creature):
            record = json.loads(text)
            notes = {topic: "" if self._holds_phrase(note) else note for topic, note in record["subscriptions"].items()}
            record |= {
                "subscriptions": notes,
                "heard": [each for each in record["heard"] if not self._holds_phrase(each)],
            }
            database.write("UPDATE mqtt SET record = ? WHERE creature = ?", json.dumps(record), self._creature)

    def mail(self) -> dict[int, str]:
        """Its posts, and the letters from and to it, that it could read again."""
        sql = (
            "SELECT id, subject || ' ' || text || ' ' || iif(data = 'null', '', data), event, message FROM mail"
            " WHERE (sender = ?1 OR recipient = ?1) AND state != 'erased'"
        )
        rows, found = self._services.database.all(sql, self._creature), self._found()
        return {number: text for number, text, *events in rows if self._holds_phrase(text) or found & set(events)}

    def _erase_mail(self) -> None:
        """The rows stay, since they count towards the limits on mail."""
        sql = "UPDATE mail SET state = 'erased', subject = '', text = '', data = 'null' WHERE id = ?"
        for number in self.mail():
            self._services.database.write(sql, number)

    def _erase_tool_lists(self) -> None:
        """An MCP server's descriptions stay away until the owner or the creature has it list them again."""
        database = self._services.database
        for row, tools in database.all("SELECT rowid, tools FROM mcp_grants WHERE creature = ?", self._creature):
            if self._holds_phrase(tools):
                database.write("UPDATE mcp_grants SET tools = '[]', revision = '' WHERE rowid = ?", row)

    def _erase_subtasks(self) -> None:
        """The others start again from their instructions, since a conversation may hold it in any form."""
        services = self._services
        for subtask in services.subtasks.of(self._creature):
            texts = [
                subtask.instruction,
                subtask.result,
                *(each["text"] for each in services.subtasks.inbox(subtask.id)),
            ]
            if any(map(self._holds_phrase, texts)):
                services.subtasks.close(subtask.id, "cancelled", GONE)
                services.subtasks.change(subtask.id, instruction=GONE, result="")
            services.conversations.clear_subtask(self._creature, subtask.id)
            services.subtasks.place(subtask.id, [], only=True)

    def programs(self) -> dict[str, str]:
        """The services and jobs whose commands would bring it back."""
        rows = self._services.database.all("SELECT name, command FROM programs WHERE creature = ?", self._creature)
        return {name: command for name, command in rows if self._holds_phrase(f"{name} {command}")}

    def _erase_programs(self) -> None:
        database, creature = self._services.database, self._creature
        for name in self.programs():
            database.write("DELETE FROM programs WHERE creature = ? AND name = ?", creature, name)
        for number, log, detail in database.all("SELECT id, log, detail FROM programs WHERE creature = ?", creature):
            if self._given or self._holds_phrase(f"{log} {detail}"):
                database.write("UPDATE programs SET log = '', detail = '' WHERE id = ?", number)

    def schedules(self) -> dict[int, str]:
        """Those that would bring it back."""
        sql = (
            "SELECT id, instruction || ' ' || command || ' ' || iif(tool = '', '', arguments),"
            " kind = 'instruction' AND id IN (SELECT schedule FROM firings WHERE creature = ?1"
            " AND message IN (SELECT value FROM json_each(?2))) FROM schedules WHERE creature = ?1"
        )
        rows = self._services.database.all(sql, self._creature, json.dumps(list(self._given)))
        return {number: text for number, text, sent_it in rows if sent_it or self._holds_phrase(text)}

    def _erase_schedules(self) -> None:
        database, reviews = self._services.database, self._services.reviews
        for number in self.schedules():
            if review := database.value("SELECT review FROM schedules WHERE id = ?", number):
                database.write("UPDATE reviews SET subject = ? WHERE id = ?", GONE, review)
                reviews.withdraw(reviews.get(review), GONE)
            database.write("DELETE FROM schedules WHERE id = ?", number)
        sql = "SELECT id, seen FROM schedules WHERE creature = ? AND seen IS NOT NULL"
        for number, seen in database.all(sql, self._creature):
            if self._given or self._holds_phrase(seen):  # its digest stays, so forgetting is not taken for a change
                database.write("UPDATE schedules SET seen = NULL WHERE id = ?", number)

    def reviews(self) -> list[Review]:
        sql = "SELECT review, content FROM quarantine JOIN reviews ON id = review WHERE creature = ?"
        files = self._services.database.all(sql, self._creature)
        skills = {review for review, content in files if self._holds_phrase(content.decode(errors="replace"))}
        return [
            each
            for each in self._services.reviews.latest(self._creature, -1)
            if self._holds_phrase(f"{each.subject} {each.why} {each.note}")
            or each.id in skills
            or self._found() & set(each.data.get("events", ()))
        ]
