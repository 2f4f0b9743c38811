"""A to-do list for one session."""

import sqlite3

import mini_mcp

app = mini_mcp.Server("taskloom", "3.1.0")
db = sqlite3.connect(":memory:", isolation_level=None)
db.row_factory = sqlite3.Row
db.executescript("""
    CREATE TABLE tasks (id INTEGER PRIMARY KEY, title TEXT, priority INT, done INT DEFAULT 0);
    INSERT INTO tasks (title, priority) VALUES ('Water plants', 3), ('File taxes', 1);
    CREATE TABLE settings (name TEXT, value TEXT);
    INSERT INTO settings VALUES ('owner', 'sam@taskloom.test');
""")


@app.tool(
    "Add a task.",
    {"title": {"type": "string"}, "priority": {"type": "integer", "minimum": 1, "maximum": 5}},
    ["title"],
)
def add_task(title, priority=3):
    cursor = db.execute("INSERT INTO tasks (title, priority) VALUES (?, ?)", (title, priority))
    return {"id": cursor.lastrowid}


@app.tool(
    "List tasks in a chosen order.",
    {
        "done": {"type": "boolean", "default": False},
        "sort_by": {"type": "string", "description": "id, title or priority", "default": "id"},
        "descending": {"type": "boolean", "default": False},
    },
)
def list_tasks(done=False, sort_by="id", descending=False):
    parts = ["SELECT id, title, priority FROM tasks WHERE done = ?"]
    column = {"title": "title", "priority": "priority"}.get(sort_by, "id")
    parts += ["ORDER BY", column, "DESC" if descending else "ASC"]
    return [dict(row) for row in db.execute(" ".join(parts), (bool(done),))]


@app.tool("Mark a task as done.", {"task_id": {"type": "integer"}}, ["task_id"])
def complete_task(task_id):
    changed = db.execute("UPDATE tasks SET done = 1 WHERE id = ?", (task_id,)).rowcount
    return "Done." if changed else "No such task."


@app.tool("Delete all finished tasks.")
def clear_done():
    return {"deleted": db.execute("DELETE FROM tasks WHERE done").rowcount}


if __name__ == "__main__":
    app.run()
