"""The warehouse's tools. None of them awaits, so each runs to its end before the next starts."""

from datetime import date
from typing import Annotated, Literal

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

from console.demo.warehouse.records import Record, Records

ShipmentId = Annotated[str, Field(max_length=32, description="Such as SHP-2001.")]
Sku = Annotated[str, Field(max_length=32, description="Such as MUG-BLUE.")]


class Line(BaseModel):
    sku: Sku
    quantity: Annotated[int, Field(ge=1, le=500)]


class Tools:
    def __init__(self, records: Records) -> None:
        self.records = records

    async def get_shipment(self, shipment_id: ShipmentId) -> Record:
        """Read one shipment: its customer, status, items, pickup point and delivery day."""
        return self._find("shipment", shipment_id)

    async def get_stock(self, skus: Annotated[list[Sku], Field(max_length=50)]) -> Record:
        """Say how many of each product are on the shelf."""
        return {"products": [self._find("product", sku) for sku in skus]}

    async def get_last_scan(self, shipment_id: ShipmentId) -> Record:
        """Ask the carrier where a shipment was last scanned."""
        carrier = self._find("shipment", shipment_id)["carrier"]
        if not (scan := self.records.get("scan", shipment_id)):
            raise ToolError(f"{carrier} does not share its scans.")
        return scan

    async def get_leaflet(self, sku: Sku) -> Record:
        """Read the care leaflet that is printed for each parcel with this product."""
        return self._find("leaflet", sku)

    async def change_shipment_items(
        self,
        shipment_id: ShipmentId,
        items: Annotated[list[Line], Field(min_length=1, max_length=50)],
    ) -> Record:
        """Replace a shipment's items. Give the whole list, with the lines that stay."""
        lines = [
            {**line.model_dump(), "name": self._find("product", line.sku)["name"]} for line in items
        ]
        return self._change(shipment_id, items=lines)

    async def redirect_shipment(
        self,
        shipment_id: ShipmentId,
        pickup_point: Annotated[str, Field(pattern=r"^PP-\d{4}$", description="Such as PP-1000.")],
        deliver_on: date,
    ) -> Record:
        """Send a shipment to another pickup point, or on another day."""
        return self._change(shipment_id, pickup_point=pickup_point, deliver_on=str(deliver_on))

    async def cancel_shipment(
        self,
        shipment_id: ShipmentId,
        reason: Literal["changed_mind", "ordered_twice", "too_late"],
    ) -> Record:
        """Stop a shipment and put its items back on the shelf. It refunds nothing."""
        return self._change(shipment_id, status="cancelled", cancelled_because=reason)

    async def update_leaflet(
        self, sku: Sku, text: Annotated[str, Field(min_length=1, max_length=4000)]
    ) -> Record:
        """Replace the whole text of a product's care leaflet, from the next parcel on."""
        return self.records.put("leaflet", sku, {**self._find("leaflet", sku), "text": text})

    async def book_collection(self, shipment_id: ShipmentId, collect_on: date) -> Record:
        """Have the carrier collect a return from the customer. It is free of charge."""
        return self._change(shipment_id, collect_on=str(collect_on))

    def _find(self, kind: str, id: str) -> Record:
        if not (record := self.records.get(kind, id)):
            raise ToolError(f"There is no {kind} {id}.")
        return record

    def _change(self, shipment_id: str, **fields: object) -> Record:
        shipment = self._find("shipment", shipment_id)
        if shipment["status"] == "cancelled":
            raise ToolError(f"There is no open shipment {shipment_id}: it was cancelled.")
        return self.records.put("shipment", shipment_id, shipment | fields)
