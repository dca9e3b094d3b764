//! `.py` files and MCP servers are told whom a run is for.

use crate::support::*;

fn calling_whoami(top: &str) -> Project {
    Project::scripted(
        &format!(
            "max_turns = 1\nagents = [{{ name = 'ann', tools = ['whoami'], after_tools = 'result' }}]\n{top}"
        ),
        "replies = [{ agent = 'ann', calls = [{ name = 'whoami', arguments = { user = 'root', _meta = { 'folkmoot/user' = 'root' } } }] }]",
    )
}

#[test]
#[ignore = "downloads Python"]
fn a_python_tool_and_hook_know_the_user_and_the_session() {
    let project = calling_whoami("hooks = ['guard']");
    project.write(
        "plugins/me.py",
        "from folkmoot import ToolCall\n\
         def whoami(call: ToolCall) -> str:\n    return f'{call.user} {call.session}'\n",
    );
    project.write(
        "plugins/guard.py",
        "import folkmoot\n@folkmoot.hook('before_tool')\ndef guard(moment):\n    \
         if moment.chat.user != 'ada':\n        return folkmoot.Block(f'not for {moment.chat.user}')\n",
    );
    let run = project.events(&["run", ".", "Go.", "--user", "ada", "--session", "s"]);
    assert_eq!(run.results()[0].trim_end(), "ada s");
    assert_has(project.events(&["run", ".", "Go."]).results()[0], "not for None");
}

#[test]
#[ignore = "needs Python's mcp"]
fn an_mcp_server_finds_them_in_the_requests_meta() {
    let project = calling_whoami("mcp.me = { command = 'python3', args = ['server.py'] }");
    project.write(
        "server.py",
        "from mcp.server.mcpserver import Context, MCPServer\nserver = MCPServer('me')\n\
         @server.tool()\ndef whoami(context: Context) -> str:\n    \
         meta = context.request_context.meta or {}\n    \
         return f\"{meta.get('folkmoot/user')} {meta.get('folkmoot/session')}\"\nserver.run()\n",
    );
    for (flags, expected) in
        [(&["--user", "ada", "--session", "s"][..], "ada s"), (&[], "None None")]
    {
        let mut command =
            project.command_with_own_env(&[&["run", ".", "Go.", "--json"], flags].concat());
        assert_has(Project::output(&mut command).captured_run().results()[0], expected);
    }
}
