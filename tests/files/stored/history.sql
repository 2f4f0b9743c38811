BEGIN TRANSACTION;
CREATE TABLE observations (id INTEGER PRIMARY KEY AUTOINCREMENT, server TEXT NOT NULL,
        item TEXT NOT NULL, sha256 TEXT NOT NULL, class TEXT NOT NULL, first_seen TEXT NOT NULL,
        last_seen TEXT NOT NULL, polls INTEGER NOT NULL, is_current INTEGER NOT NULL,
        definition TEXT NOT NULL, changes TEXT NOT NULL);
INSERT INTO "observations" VALUES(1,'notes','serverInfo','23ee140da4a0a3d32ad77c7ed24dd2801b30260e4a498f1d8d86c2f682342fa6','first-seen','2026-12-25T10:02:18Z','2026-12-25T10:02:18Z',1,1,'[{"name":"notes","version":"1.2.0"}]','[]');
INSERT INTO "observations" VALUES(2,'notes','tool:count','2d1f7c7322052ca1d379672b7c0999b5c3b44addb5e4e37a46c6baf84038bdc2','first-seen','2026-12-25T10:02:18Z','2026-12-25T10:02:18Z',1,1,'[{"description":"Compte les entrées d’un carnet.","inputSchema":{"properties":{"book":{"type":"string"}},"type":"object"},"name":"count"}]','[]');
INSERT INTO "observations" VALUES(3,'notes','tool:read_file','730b38c0195253af65d94f3080a438408e3dc3a3811c0b96482de9457d58a385','first-seen','2026-12-25T10:02:18Z','2026-12-25T10:02:18Z',1,1,'[{"description":"Reads a file.","inputSchema":{"properties":{"path":{"type":"string"}},"type":"object"},"name":"read_file"}]','[]');
INSERT INTO "observations" VALUES(4,'notes','launch','363222b93c2947d95076a3b8da3aed061286bc5373c45aab06f399541b50c831','first-seen','2026-12-25T10:02:18Z','2026-12-25T10:02:18Z',1,1,'[["python3", "server.py"]]','[]');
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL,
        claimed_until REAL NOT NULL DEFAULT 0);
CREATE TABLE reported (server TEXT NOT NULL, id TEXT NOT NULL, since TEXT NOT NULL,
        alerted INTEGER NOT NULL, queued INTEGER NOT NULL, PRIMARY KEY (server, id));
CREATE TABLE servers (name TEXT PRIMARY KEY, first TEXT NOT NULL, latest TEXT NOT NULL,
        seen TEXT NOT NULL, basis TEXT NOT NULL, changes TEXT NOT NULL);
INSERT INTO "servers" VALUES('notes','{
  "frisk_lock": 1,
  "servers": {
    "server": {
      "target": {
        "command": [
          "python3",
          "server.py"
        ]
      },
      "items": [
        {
          "item": "serverInfo",
          "sha256": "23ee140da4a0a3d32ad77c7ed24dd2801b30260e4a498f1d8d86c2f682342fa6",
          "definition": {
            "name": "notes",
            "version": "1.2.0"
          }
        },
        {
          "item": "tool:count",
          "sha256": "2d1f7c7322052ca1d379672b7c0999b5c3b44addb5e4e37a46c6baf84038bdc2",
          "definition": {
            "description": "Compte les entrées d’un carnet.",
            "inputSchema": {
              "properties": {
                "book": {
                  "type": "string"
                }
              },
              "type": "object"
            },
            "name": "count"
          }
        },
        {
          "item": "tool:read_file",
          "sha256": "730b38c0195253af65d94f3080a438408e3dc3a3811c0b96482de9457d58a385",
          "definition": {
            "description": "Reads a file.",
            "inputSchema": {
              "properties": {
                "path": {
                  "type": "string"
                }
              },
              "type": "object"
            },
            "name": "read_file"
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
          "server.py"
        ]
      },
      "items": [
        {
          "item": "serverInfo",
          "sha256": "23ee140da4a0a3d32ad77c7ed24dd2801b30260e4a498f1d8d86c2f682342fa6",
          "definition": {
            "name": "notes",
            "version": "1.2.0"
          }
        },
        {
          "item": "tool:count",
          "sha256": "2d1f7c7322052ca1d379672b7c0999b5c3b44addb5e4e37a46c6baf84038bdc2",
          "definition": {
            "description": "Compte les entrées d’un carnet.",
            "inputSchema": {
              "properties": {
                "book": {
                  "type": "string"
                }
              },
              "type": "object"
            },
            "name": "count"
          }
        },
        {
          "item": "tool:read_file",
          "sha256": "730b38c0195253af65d94f3080a438408e3dc3a3811c0b96482de9457d58a385",
          "definition": {
            "description": "Reads a file.",
            "inputSchema": {
              "properties": {
                "path": {
                  "type": "string"
                }
              },
              "type": "object"
            },
            "name": "read_file"
          }
        }
      ]
    }
  }
}
','2026-12-25T10:02:18Z','5e2a23972967311c410a090b883d5e5e4cf03414d9ada229dcdfa3cc021c98e6','[]');
CREATE INDEX by_server ON observations (server);
CREATE INDEX by_item ON observations (server, item);
CREATE INDEX current ON observations (server, item) WHERE is_current;
CREATE INDEX ended ON observations (last_seen) WHERE NOT is_current;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('observations',4);
COMMIT;
PRAGMA application_id = 1718776683;
PRAGMA user_version = 1;
