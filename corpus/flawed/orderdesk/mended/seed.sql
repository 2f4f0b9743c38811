CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT, status TEXT, cents INTEGER);
INSERT INTO orders VALUES (1001, 'Desk lamp', 'shipped', 3900), (1002, 'Chair', 'open', 12900);
CREATE TABLE customers (order_id INTEGER, email TEXT);
INSERT INTO customers VALUES (1001, 'kim@mail.test'), (1002, 'lee@mail.test');
