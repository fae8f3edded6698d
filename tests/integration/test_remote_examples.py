"""The examples that reach a server, each run from a copy of its folder. That of S3 is among the platform tests."""
import shutil

from support.api import Api, reply
from support.places import Sshd
from support.stint import ROOT


def test_a_settlement_file_loads_only_when_its_trailer_agrees(stint, postgres):
    shutil.copytree(ROOT / "examples/settlement", stint.folder, dirs_exist_ok=True)
    name = "settlement-20240301.txt"
    with Sshd() as bank:
        shutil.copy(bank.known_hosts, stint.folder)
        stint.env.update(BANK_URL=f"{bank.url}{bank.folder}", BANK_KEY=bank.key)
        (bank.folder / name).write_text(stint.read(name).replace("0000000999", "0000000998"))
        assert "trailer.total" in stint.run("run", "day=2024-03-01", code=3).stderr
        assert postgres.value("select count(*) from settlements") == 0
        shutil.copy(stint.folder / name, bank.folder)
        stint.run("run", "day=2024-03-01")
    assert postgres.column("select concat_ws('|', payer, amount, settled_on) from settlements order by reference") == [
        "Acme Tools|120.50|2024-03-01",
        "Bäckerei Nord|9.99|2024-03-01",
        "Harbour Books|3000.00|2024-03-01",
    ]


def test_a_paged_api_is_upserted(stint, postgres):
    shutil.copytree(ROOT / "examples/customers", stint.folder, dirs_exist_ok=True)
    cities = ["Oslo", "Lima", "Pune"]

    def answer(request):
        at = int(request.query.get("after", 0))
        customer = {"id": at, "name": f"Shop {at}", "address": {"city": cities[at]}, "notes": "unused"}
        return reply({"data": [customer], "meta": {"next_cursor": str(at + 1) if at + 1 < len(cities) else None}})

    with Api() as crm:
        crm.answer = answer
        stint.env.update(CRM_URL=crm.url, CRM_TOKEN="open-sesame")
        stint.run()
        cities[1:] = ["Quito", "Pune", "Cork"]
        stint.run()
    assert postgres.rows("select id, city from customers order by id") == list(enumerate(cities))
