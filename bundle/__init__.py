"""E2EFold in ChimeraX. Nothing more is imported until a command or the tool is used."""

from typing import Any

from chimerax.core.toolshed import BundleAPI


class _BundleApi(BundleAPI):
    api_version = 1

    @staticmethod
    def register_command(_bundle: Any, command: Any, logger: Any) -> None:
        from chimerax.e2efold.commands import register_command

        register_command(command, logger)

    @staticmethod
    def start_tool(session: Any, _bundle: Any, _tool: Any) -> Any:
        from chimerax.e2efold.tool import show_tool

        return show_tool(session)


bundle_api = _BundleApi()
