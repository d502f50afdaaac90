using System;
using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>What a delta did to an entity. The game is told in this order.</summary>
    enum Change { None, HandedOver, Spawned, Changed, Removed }

    /// <summary>An entity as the mirror holds it, whether or not the game has asked for its class.</summary>
    sealed class Held
    {
        public uint Id, Serial;
        public int Class;
        public string Owner;

        /// <summary>The number of the player's last input that State includes.</summary>
        public uint Input;
        public readonly List<Part> Parts = new List<Part>();
        public readonly Bytes State = new Bytes();

        /// <summary>Of the last delta that had a record of it, which Turn counts.</summary>
        public Change Change;
        public long Turn;

        /// <summary>The game's view of it, or null.</summary>
        public object Shown;
    }

    /// <summary>A client's copy of the entities in its view, kept by the rules of docs/replication.md.</summary>
    sealed class Mirror
    {
        const ulong Removed = 0, Patch = 1, Whole = 2, HasInput = 4;

        public readonly Dictionary<uint, Held> Entities = new Dictionary<uint, Held>();

        /// <summary>What the last delta changed, in its own order. The removed ones are used again after the next.</summary>
        public readonly List<Held> Changes = new List<Held>();

        /// <summary>The records of each class.</summary>
        public readonly Traffic[] Received;

        // The serial at which an entity was removed, for as long as a reliable delta that was overtaken could bring it back.
        readonly Dictionary<uint, uint> graves = new Dictionary<uint, uint>();
        readonly Stack<Held> spare = new Stack<Held>();
        readonly Parts parts = new Parts();
        readonly Writer writer = new Writer();
        uint newest, earlier, reliable, awaited;
        long turn;

        public Mirror(int classes) { Received = new Traffic[classes]; }

        public void Acknowledge(Report report)
        {
            report.Delta = newest;
            report.Earlier = earlier;
            report.Reliable = reliable;
        }

        /// <summary>Returns false for a stale delta, whose events are then dropped too.</summary>
        /// <exception cref="MalformedException">The mirror is then of no use.</exception>
        public bool Apply(Delta delta, bool cameReliably)
        {
            if (!cameReliably && delta.Serial <= newest) return false;
            if (delta.Serial > newest)
            {
                uint gap = delta.Serial - newest - 1;
                earlier = gap >= 32 ? 0 : (earlier << 1 | 1) << (int)gap;
                newest = delta.Serial;
            }
            awaited = Math.Max(awaited, delta.Reliable);

            foreach (Held gone in Changes)
            {
                if (gone.Change == Change.Removed) spare.Push(gone);
            }
            Changes.Clear();
            turn++;
            for (var records = new Reader(delta.Changes.Buffer, 0, delta.Changes.Length); !records.AtEnd;) Take(ref records, delta.Serial);

            if (cameReliably) reliable = delta.Serial;
            if (reliable >= awaited) graves.Clear();
            return true;
        }

        void Take(ref Reader records, uint serial)
        {
            int start = records.Position;
            ulong head = Number(ref records, (ulong)uint.MaxValue << 3 | 7), kind = head & 3;
            uint id = (uint)(head >> 3);
            Entities.TryGetValue(id, out Held entity);
            int ofClass = kind == Whole ? (int)Number(ref records, int.MaxValue) : entity?.Class ?? 0;
            string owner = kind == Whole ? records.ReadString(entity?.Owner) : entity?.Owner;
            uint input = (head & HasInput) == 0 ? 0 : (uint)Number(ref records, uint.MaxValue);
            Reader patch = kind == Removed ? default(Reader) : records.ReadDelimited();
            if (kind > Whole) throw new MalformedException("a delta has a record of an unknown kind");
            if (kind == Whole && ofClass >= Received.Length) throw new MalformedException("a delta names an unknown class");
            if (entity != null && ofClass != entity.Class) throw new MalformedException("a delta changes an entity's class");
            if (entity != null && entity.Turn == turn) throw new MalformedException("a delta has two records of one entity");
            if (entity != null || kind == Whole) Received[ofClass] = Received[ofClass].Plus(records.Position - start);

            // A datagram may have overtaken this reliable delta.
            if (graves.TryGetValue(id, out uint grave) && grave > serial || entity != null && entity.Serial > serial) return;
            if (kind == Removed)
            {
                graves[id] = serial;
                if (!Entities.Remove(id)) return;
                parts.Clear(entity.Parts);
                Note(entity, Change.Removed);
                return;
            }
            if (entity == null && kind == Patch) throw new MalformedException("a delta patches an unknown entity");
            Change change = entity == null ? Change.Spawned : owner != entity.Owner ? Change.HandedOver : Change.Changed;
            if (entity == null) Entities[id] = entity = spare.Count > 0 ? spare.Pop() : new Held();
            if (kind == Whole) parts.Clear(entity.Parts);
            parts.Patch(entity.Parts, patch);
            writer.Reset();
            Parts.Write(entity.Parts, writer);
            if (change == Change.Changed && Same(entity.State, writer)) change = Change.None;
            entity.State.Set(writer.Buffer, 0, writer.Length);
            entity.Id = id;
            entity.Serial = serial;
            entity.Class = ofClass;
            entity.Owner = owner;
            entity.Input = input;
            Note(entity, change);
        }

        void Note(Held entity, Change change)
        {
            entity.Change = change;
            entity.Turn = turn;
            if (change == Change.Spawned) entity.Shown = null;
            if (change != Change.None) Changes.Add(entity);
        }

        static ulong Number(ref Reader records, ulong most)
        {
            ulong value = records.ReadUInt64();
            if (value > most) throw new MalformedException("a number in a delta is out of range");
            return value;
        }

        static bool Same(Bytes old, Writer now)
        {
            if (old.Length != now.Length) return false;
            byte[] a = old.Buffer, b = now.Buffer;
            for (int i = now.Length - 1; i >= 0; i--)
            {
                if (a[i] != b[i]) return false;
            }
            return true;
        }
    }
}
