namespace GcProgram.Scenarios;

/// `exit=STATUS`: leaves through Environment.Exit, from another thread.
static class Exit
{
    public static void Run(string? status)
    {
        Heap.Report();
        new Thread(() => Environment.Exit(int.Parse(status!))).Start();
        Thread.Sleep(Timeout.Infinite);
    }
}
