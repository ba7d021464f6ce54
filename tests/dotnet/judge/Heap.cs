using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

namespace Judge.Commands;

/// `heap TRACE...`: a line for each trace that sums up its heap snapshot, taken by the rules that PerfView
/// has for one: only between the two markers or within an induced gen2 GC, and no range before a node.
/// Like PerfView, it converts the trace to an .etlx file first.
static class Heap
{
    record Node(ulong Address, ulong Size, ulong Type, long Edges);

    public static void Run(string[] arguments)
    {
        foreach (string trace in arguments) Output.Line(Read(trace));
    }

    static object Read(string trace)
    {
        using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(trace, trace + ".etlx"));
        var source = log.Events.GetSource();
        var clr = source.Clr;
        var names = new Dictionary<ulong, string>();
        var nodes = new List<Node>();
        var targets = new List<ulong>();
        var roots = new List<(string Kind, ulong Object)>();
        var dependents = new List<(ulong Key, ulong Value)>();
        var ranges = new List<(ulong Start, ulong Length, int Generation)>();
        var markers = new List<long>();
        var events = new Dictionary<string, int>();
        bool isInside = false;

        void Each(TraceEvent data, int count, Action<int> add)
        {
            if (!isInside) return;
            events[data.EventName] = events.GetValueOrDefault(data.EventName) + 1;
            for (int i = 0; i < count; ++i) add(i);
        }
        clr.GCGenAwareBegin += data => { isInside = true; markers.Add(data.Count); };
        clr.GCGenAwareEnd += data => { isInside = false; markers.Add(data.Count); };
        clr.GCStart += data => isInside = data.Depth == 2 && data.Reason == GCReason.Induced;
        clr.GCStop += _ => isInside = false;
        clr.TypeBulkType += data => Each(data, data.Count, i => names[data.Values(i).TypeID] = data.Values(i).TypeName);
        clr.GCBulkEdge += data => Each(data, data.Count, i => targets.Add(data.Values(i).Target));
        clr.GCBulkNode += data => Each(data, data.Count, i =>
            nodes.Add(new(data.Values(i).Address, data.Values(i).Size, data.Values(i).TypeID, data.Values(i).EdgeCount)));
        clr.GCBulkRootEdge += data => Each(data, data.Count, i =>
            roots.Add(($"{data.Values(i).GCRootKind} {data.Values(i).GCRootFlag}", data.Values(i).RootedNodeAddress)));
        clr.GCBulkRootStaticVar += data => Each(data, data.Count, i =>
            roots.Add(($"static {data.Values(i).FieldName}", data.Values(i).ObjectID)));
        clr.GCBulkRootConditionalWeakTableElementEdge += data => Each(data, data.Count, i =>
            dependents.Add((data.Values(i).GCKeyNodeID, data.Values(i).GCValueNodeID)));
        clr.GCGenerationRange += data => Each(data, nodes.Count == 0 ? 0 : 1, _ =>
            ranges.Add((data.RangeStart, data.RangeUsedLength, data.Generation)));
        source.Process();

        // These throw if an object comes twice, or if something refers to one that is not there.
        var typeAt = nodes.ToDictionary(node => node.Address, node => names[node.Type]);
        var sources = nodes.SelectMany(node => Enumerable.Repeat(node.Address, (int)node.Edges)).ToList();
        if (sources.Count != targets.Count) throw new InvalidDataException("the nodes and edges do not match");
        var links = sources.Zip(targets, (from, to) => $"{typeAt[from]} -> {typeAt[to]}")
            .Concat(roots.Select(root => $"{root.Kind} -> {typeAt[root.Object]}"))
            .Concat(dependents.Select(pair => $"key {typeAt[pair.Key]} -> {typeAt[pair.Value]}"));
        int GenerationOf(Node node) =>
            ranges.FirstOrDefault(range => node.Address - range.Start < range.Length, (Start: 0UL, Length: 0UL, Generation: -1)).Generation;
        Dictionary<string, long> BytesBy(Func<Node, string> key) =>
            nodes.GroupBy(key).ToDictionary(group => group.Key, group => group.Sum(node => (long)node.Size));
        return new
        {
            log.EventsLost,
            markers,
            events,
            objects = typeAt.Values.CountBy(name => name).ToDictionary(),
            bytes = BytesBy(node => names[node.Type]),
            generations = BytesBy(node => GenerationOf(node).ToString()),
            links = links.CountBy(link => link).ToDictionary(),
        };
    }
}
