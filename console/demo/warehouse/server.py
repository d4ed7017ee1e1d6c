from mcp.server import MCPServer
from mcp_types import Tool, ToolAnnotations

from console.demo.warehouse.records import Records
from console.demo.warehouse.tools import Tools

READS = ("get_shipment", "get_stock", "get_last_scan", "get_leaflet")
WRITES = (
    *("change_shipment_items", "redirect_shipment", "cancel_shipment"),
    *("update_leaflet", "book_collection"),
)


class WarehouseServer(MCPServer[None]):
    def __init__(self, records: Records) -> None:
        # It logs each refusal that it gives, which would bury the demo's sign-ins.
        super().__init__("Sample warehouse", log_level="ERROR")
        self.records, tools = records, Tools(records)
        for name in (*READS, *WRITES):
            hints = ToolAnnotations(read_only_hint=name in READS)
            self.add_tool(getattr(tools, name), annotations=hints)

    async def list_tools(self) -> list[Tool]:
        """A `rewording` record stands for a new release, in which a tool means something else."""
        return [
            tool.model_copy(update=self.records.get("rewording", tool.name))
            for tool in await super().list_tools()
        ]
