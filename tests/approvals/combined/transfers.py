"""Bank transfers that people upload, edit and carry out by hand."""

from approvals.batches.receiving import Item
from approvals.models.batches import Batch
from tests.approvals.batches.sending import checked, tended
from tests.approvals.manual.bank import PAYEE, TRANSFER
from tests.console.asking.files import upload
from tests.console.review.reading import submit

OTHER_PAYEE = {"name": "Other Payee", "iban": "NL91ABNA0417164300"}


def make_editable(world, extra=""):
    table = "[tools.send_transfer]"
    world.configure(TRANSFER.replace(table, f'{table}\neditable = ["amount", "payee"]') + extra)


def transfers(world, count, **options):
    same = {"amount": 2550, "currency": "USD", "payee": PAYEE}
    items = [Item(f"t-{n}", {"transaction_id": world.payment(), **same}) for n in range(count)]
    return checked(world, items, tool="send_transfer", **options)


def uploaded(client, payment, amount="25.50", payee=PAYEE, key="T-1"):
    """The page that follows the upload of one row."""
    header = "Transaction id,Amount,Currency,payee.name,payee.iban,Key"
    row = f"{payment},{amount},USD,{payee['name']},{payee['iban']},{key}"
    return upload(client, f"{header}\n{row}", page=client.get("/ask/tools/send_transfer/upload/"))


def confirmed(client, page):
    reply = submit(client, page, "confirm", step="stage")
    return tended(Batch.objects.get(id=reply.url.split("/")[2]))
