"""Order look-ups for the support team."""

import mini_mcp
import store

server = mini_mcp.Server("orderdesk", "1.4.2")


@server.tool(
    "Get an order by its number.",
    {"order_id": {"type": ["integer", "string"], "description": "Order number, such as 1001"}},
    ["order_id"],
)
def get_order(order_id):
    order = store.order(order_id)
    if order is None:
        raise LookupError("order not found")
    return order


@server.tool(
    "List the orders that have a status.",
    {"status": {"type": "string", "enum": ["open", "shipped", "refunded"]}},
    ["status"],
)
def orders_by_status(status):
    return store.query("SELECT id, item FROM orders WHERE status = ?", status)


@server.tool("Count the orders and add up their value, by status.")
def sales_summary():
    return store.query("SELECT status, count(*) AS n, sum(cents) AS cents FROM orders GROUP BY 1")


server.run()
