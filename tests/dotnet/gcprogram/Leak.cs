namespace GcProgram.Scenarios;

/// `leak`: the embedded collector's `leak` workload. An old LeakyListener suddenly keeps every message.
static class Leak
{
    sealed record Message(Message? Previous, string Text);

    sealed class Logger { public Message? Last; }

    sealed class LeakyListener { public Message? Last; }

    sealed record Server(Logger Logger, LeakyListener Leaky);

    static Server? server;

    public static void Run(string? value)
    {
        server = new(new(), new());
        GC.Collect(1);
        GC.Collect(1); // Now they are old.
        for (int i = 0; i < 100_000; ++i) server.Logger.Last = new(null, new('x', 32));
        for (int i = 0; i < 200_000; ++i) server.Leaky.Last = new(server.Leaky.Last, new('x', 32));
        Heap.Churn(2);
    }
}
