BEGIN TRANSACTION;
CREATE TABLE observations (id INTEGER PRIMARY KEY AUTOINCREMENT, server TEXT NOT NULL,
        item TEXT NOT NULL, sha256 TEXT NOT NULL, class TEXT NOT NULL, first_seen TEXT NOT NULL,
        last_seen TEXT NOT NULL, polls INTEGER NOT NULL, is_current INTEGER NOT NULL,
        definition TEXT NOT NULL, changes TEXT NOT NULL);
INSERT INTO "observations" VALUES(1,'words','serverInfo','c30d59659c64df3687358bf3c9191018870c978ed80f3fc586a4f36b3eb3a0a6','first-seen','2026-12-30T08:01:26Z','2026-12-30T08:01:26Z',1,1,'[{"name":"words","version":"1.0.0"}]','[]');
INSERT INTO "observations" VALUES(2,'words','tool:count_words','db4e6664474d7bf69848c5a217bccc8d648b65ecc73c2ee2ba8409a2fc5bc28d','first-seen','2026-12-30T08:01:26Z','2026-12-30T08:01:26Z',1,1,'[{"description":"Counts the words in a text.","inputSchema":{"type":"object"},"name":"count_words"}]','[]');
INSERT INTO "observations" VALUES(3,'words','launch','dd39f4745cb8442cac087a67b45e6f5f2b8edeed716173f62967189c17413e7d','first-seen','2026-12-30T08:01:26Z','2026-12-30T08:01:26Z',1,1,'[["python3", "server.py", "-p", "plum4tree", "--team", "b7x41kq9"]]','[]');
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL,
        claimed_until REAL NOT NULL DEFAULT 0);
CREATE TABLE reported (server TEXT NOT NULL, id TEXT NOT NULL, since TEXT NOT NULL,
        alerted INTEGER NOT NULL, queued INTEGER NOT NULL, PRIMARY KEY (server, id));
CREATE TABLE servers (name TEXT PRIMARY KEY, first TEXT NOT NULL, latest TEXT NOT NULL,
        seen TEXT NOT NULL, basis TEXT NOT NULL, changes TEXT NOT NULL);
INSERT INTO "servers" VALUES('words','{
  "frisk_lock": 1,
  "servers": {
    "server": {
      "target": {
        "command": [
          "python3",
          "server.py",
          "-p",
          "plum4tree",
          "--team",
          "b7x41kq9"
        ]
      },
      "items": [
        {
          "item": "serverInfo",
          "sha256": "c30d59659c64df3687358bf3c9191018870c978ed80f3fc586a4f36b3eb3a0a6",
          "definition": {
            "name": "words",
            "version": "1.0.0"
          }
        },
        {
          "item": "tool:count_words",
          "sha256": "db4e6664474d7bf69848c5a217bccc8d648b65ecc73c2ee2ba8409a2fc5bc28d",
          "definition": {
            "description": "Counts the words in a text.",
            "inputSchema": {
              "type": "object"
            },
            "name": "count_words"
          }
        }
      ]
    }
  }
}
','{
  "frisk_lock": 1,
  "servers": {
    "server": {
      "target": {
        "command": [
          "python3",
          "server.py",
          "-p",
          "plum4tree",
          "--team",
          "b7x41kq9"
        ]
      },
      "items": [
        {
          "item": "serverInfo",
          "sha256": "c30d59659c64df3687358bf3c9191018870c978ed80f3fc586a4f36b3eb3a0a6",
          "definition": {
            "name": "words",
            "version": "1.0.0"
          }
        },
        {
          "item": "tool:count_words",
          "sha256": "db4e6664474d7bf69848c5a217bccc8d648b65ecc73c2ee2ba8409a2fc5bc28d",
          "definition": {
            "description": "Counts the words in a text.",
            "inputSchema": {
              "type": "object"
            },
            "name": "count_words"
          }
        }
      ]
    }
  }
}
','2026-12-30T08:01:26Z','4e2e6472b50dcf9c2bbe5dd07e1df5179bf9cf482897f56ab14ebc1f3837d132','[]');
CREATE INDEX by_server ON observations (server);
CREATE INDEX by_item ON observations (server, item);
CREATE INDEX current ON observations (server, item) WHERE is_current;
CREATE INDEX ended ON observations (last_seen) WHERE NOT is_current;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('observations',3);
COMMIT;
PRAGMA application_id = 1718776683;
PRAGMA user_version = 1;
