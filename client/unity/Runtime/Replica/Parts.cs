using System;
using System.Collections.Generic;
using Muster.Protobuf;

namespace Muster
{
    /// <summary>A part of an entity, as docs/replication.md has it: one protobuf record, or a nested message of more parts.</summary>
    sealed class Part
    {
        public uint Field;
        public readonly Bytes Key = new Bytes();

        // One of these is null.
        public Bytes Record;
        public List<Part> Children;
    }

    /// <summary>Patches parts and writes them as protobuf. It keeps the parts that are deleted, and uses them again.</summary>
    sealed class Parts
    {
        const int MaxDepth = 32;
        const uint Enter = 3, Delete = 4, Set = 6;

        // Most records fit this, so that any spare part does for any place.
        static readonly byte[] Room = new byte[24];

        readonly Stack<Part> records = new Stack<Part>(), messages = new Stack<Part>();

        public void Patch(List<Part> parts, Reader patch, int depth = 1)
        {
            while (!patch.AtEnd)
            {
                if (depth > MaxDepth) throw new MalformedException($"patches nest more than {MaxDepth} deep");
                Reader whole = patch, key = default(Reader);
                uint tag = patch.ReadTag(), field = tag >> 3, op = tag & 7;
                if (op == Enter || op == Delete || op == Set) key = patch.ReadDelimited();
                int at = Find(parts, field, key);
                if (op == Delete)
                {
                    if (at >= 0) Remove(parts, at);
                }
                else if (op == Enter)
                {
                    Patch(Place(parts, at, field, key, true).Children, patch.ReadDelimited(), depth + 1);
                }
                else
                {
                    if (op == Set)
                    {
                        whole = patch;
                        tag = patch.ReadTag();
                    }
                    patch.Skip(tag);
                    Place(parts, at, field, key, false).Record.Set(whole.Buffer, whole.Position, patch.Position - whole.Position);
                }
            }
        }

        public void Clear(List<Part> parts)
        {
            while (parts.Count > 0) Remove(parts, parts.Count - 1);
        }

        public static void Write(List<Part> parts, Writer to)
        {
            foreach (Part part in parts)
            {
                if (part.Record != null)
                {
                    to.WriteRaw(part.Record.Buffer, 0, part.Record.Length);
                    continue;
                }
                int start = to.Tag(part.Field << 3 | 2).BeginDelimited();
                Write(part.Children, to);
                to.EndDelimited(start);
            }
        }

        // Returns the part's index, or the complement of where it belongs.
        static int Find(List<Part> parts, uint field, Reader key)
        {
            int low = 0, high = parts.Count - 1;
            while (low <= high)
            {
                int middle = (low + high) / 2;
                Part part = parts[middle];
                int order = part.Field != field ? part.Field.CompareTo(field) : part.Key.Length - key.Remaining;
                for (int i = 0; order == 0 && i < key.Remaining; i++) order = part.Key.Buffer[i] - key.Buffer[key.Position + i];
                if (order == 0) return middle;
                if (order < 0) low = middle + 1;
                else high = middle - 1;
            }
            return ~low;
        }

        // Returns the part that Find has found, or else a new one of this kind in its place.
        Part Place(List<Part> parts, int at, uint field, Reader key, bool message)
        {
            if (at >= 0 && (parts[at].Record == null) == message) return parts[at];
            if (at >= 0) Remove(parts, at);
            Stack<Part> spare = message ? messages : records;
            Part part = spare.Count > 0 ? spare.Pop() : message ? new Part { Children = new List<Part>() } : new Part { Record = Room };
            part.Field = field;
            part.Key.Set(key.Buffer ?? Array.Empty<byte>(), key.Position, key.Remaining);
            parts.Insert(at >= 0 ? at : ~at, part);
            return part;
        }

        void Remove(List<Part> parts, int at)
        {
            Part part = parts[at];
            parts.RemoveAt(at);
            if (part.Record == null) Clear(part.Children);
            (part.Record == null ? messages : records).Push(part);
        }
    }
}
