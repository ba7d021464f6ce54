using System.Reflection;
using System.Runtime.Loader;

namespace Judge.Commands;

/// `gcdump TOOLS FILE`: the references and generations in a .gcdump, which `dotnet-gcdump report` does not
/// show. That tool's own classes read the file; TOOLS is the folder that it is installed in.
static class GcDump
{
    public static void Run(string[] arguments)
    {
        string tool = Directory.GetFiles(arguments[0], "dotnet-gcdump.dll", SearchOption.AllDirectories)[0];
        var context = new AssemblyLoadContext("dotnet-gcdump");
        foreach (string library in Directory.GetFiles(Path.GetDirectoryName(tool)!, "Microsoft.Diagnostics.*.dll"))
            context.LoadFromAssemblyPath(library);
        Assembly assembly = context.LoadFromAssemblyPath(tool);
        dynamic dump = Activator.CreateInstance(assembly.GetType("GCHeapDump")!, arguments[1])!;
        dynamic graph = dump.MemoryGraph;

        dynamic NodeAt(int index) =>
            graph.GetNode((dynamic)Enum.ToObject(assembly.GetType("Graphs.NodeIndex")!, index), graph.AllocNodeStorage());
        string TypeOf(dynamic node) => node.GetType(graph.AllocTypeNodeStorage()).Name;

        var links = new List<string>();
        var generations = new Dictionary<string, long>();
        for (int index = 0; index < graph.NodeCount; ++index)
        {
            dynamic node = NodeAt(index);
            string generation = dump.DotNetHeapInfo.GenerationFor(node.Address).ToString();
            generations[generation] = generations.GetValueOrDefault(generation) + node.Size;
            for (int child = (int)node.GetFirstChildIndex(); child >= 0; child = (int)node.GetNextChildIndex())
                links.Add($"{TypeOf(node)} -> {TypeOf(NodeAt(child))}");
        }
        string root = TypeOf(NodeAt((int)graph.RootIndex));
        Output.Line(new { root, generations, links = links.CountBy(link => link).ToDictionary() });
    }
}
