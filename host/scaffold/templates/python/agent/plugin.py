from folkmoot import Turn, agent


@agent
def take_turn(turn: Turn) -> str:
    """Calls the agent's model, and numbers the replies."""
    count = turn.chat.get_state("count", 0) + 1
    turn.chat.set_state("count", count)
    return f"{count}. {turn.ask()}"
