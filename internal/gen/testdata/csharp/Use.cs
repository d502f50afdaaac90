using System;
using Every.V1;
using Muster.Protobuf;

namespace Muster.Tests
{
    // Generated messages as a game uses them.
    public static class Use
    {
        [Test]
        public static void AwkwardNamesGetAnUnderscore()
        {
            var m = new Class { Class_ = 1, String = "s", Clear_ = true, TypeName_ = true, _1 = 2, Hp = 0, Tag = new Clear_(), FieldCase = true };
            m.MutableInner().Object = Class.Types.Types_.Types.Object.Object;
            Check.True(m.HasHp_ && !m.HasHp && m.FieldCase_ == Class.FieldOneofCase.FieldCase, "a field keeps its name, and a helper gives way");
            Check.Equal("class", m.TypeName);
            Check.Equal("spaced.Reader", Studio.@event.Reader.FullName);
            Check.Equal(2, (int)Color._2D);
        }

        [Test]
        public static void PresenceOutlivesAZeroValue()
        {
            var optionals = new Optionals { AInt32 = 0, AString = "", ABytes = new byte[0] };
            Check.Equal("180072007a00", Hex.Of(optionals.ToByteArray()));
            optionals.ClearAInt32();
            Check.True(!optionals.HasAInt32 && optionals.HasAString, "one is cleared");

            var choice = new Choice { AString = "x", AInt32 = 0 };
            Check.True(choice.PickCase == Choice.PickOneofCase.AInt32 && choice.AString == "", "the last one set holds");
            choice.ALeaf = null;
            choice.ClearField(14);
            Check.Equal("1800", Hex.Of(choice.ToByteArray()), "after clearing the other cases, it");
            choice.ClearPick();
            Check.Equal(Choice.PickOneofCase.None, choice.PickCase);
        }

        [Test]
        public static void ClearFieldUnsetsOnlyThatField()
        {
            var tree = new Tree { Kind = Tree.Types.Kind.Oak, Next = new Tree(), Children = { new Tree() }, Named = { { "", null } } };
            string[] left = { "1a0022002a040a001200", "1a0022002a040a001200", "22002a040a001200", "2a040a001200", "" };
            for (int number = 1; number <= left.Length; number++)
            {
                tree.ClearField(number);
                Check.Equal(left[number - 1], Hex.Of(tree.ToByteArray()));
            }
        }

        [Test]
        public static void ReuseLeavesTheCallersObjectsAlone()
        {
            var mine = new Tree { Last = 7 };
            Bytes bytes = new byte[] { 1 };
            new Tree { Next = mine, Children = { mine }, Named = { { "", mine } } }.Decode(Hex.Parse("1a020801 22020801 2a0412020801"));
            new Singles { ABytes = bytes }.Decode(Hex.Parse("7a0102"));
            new Optionals { ABytes = bytes }.Decode(Hex.Parse("7a0102"));
            Check.True(mine.Last == 7 && mine.Kind == 0 && bytes.Buffer[0] == 1, "they are as they were");

            var tree = new Tree();
            tree.AddChildren();
            tree.AddChildren().Last = 7;
            tree.Children.RemoveAt(0);
            Check.True(tree.AddChildren() != tree.Children[0] && tree.Children[0].Last == 7, "an element that is in the list is not handed out again");
            tree.CopyFrom(tree.Children[0]);
            Check.True(tree.Last == 7 && tree.Children.Count == 0, "a message takes a copy of its own part");
        }

        [Test]
        public static void NestingHasALimitBothWays()
        {
            var tree = new Tree();
            for (int i = 0; i < Reader.MaxDepth; i++) tree = new Tree { Next = tree };
            var w = new Writer();
            w.Tag(26).WriteBytes(new Tree().Decode(tree.ToByteArray()).ToByteArray());
            Check.Throws<MalformedException>(() => new Tree().Decode(w.ToArray()));
            Check.Throws<MalformedException>(() => new Tree().Decode(Hex.Parse(new string('3', 1 << 20)))); // groups
            tree.Next = tree;
            Check.Throws<InvalidOperationException>(() => tree.ToByteArray());
            Check.Equal("0801", Hex.Of(new Tree { Kind = Tree.Types.Kind.Oak }.ToByteArray()), "the next message");
        }

        [Test]
        public static void ALengthIsCheckedBeforeItIsAllocated()
        {
            foreach (string tag in new[] { "0a", "72", "7a" })
            {
                long bytes = Check.Allocated(() => Check.Throws<MalformedException>(() => new Lists().Decode(Hex.Parse(tag + "ffffff7f00"))));
                Check.True(bytes > 0 && bytes < 1 << 20, bytes + " bytes were allocated");
            }
        }

        [Test]
        public static void TypesThatTakeTurnsInAnAnyAllocateNothing()
        {
            byte[] first = new Any().Pack(new Leaf { X = -1 }).ToByteArray(), second = new Any().Pack(new Tree()).ToByteArray();
            var any = new Any();
            var leaf = new Leaf();
            Action both = () =>
            {
                Check.True(any.Decode(first).TryUnpack(leaf) && leaf.X == -1, "it holds the leaf");
                Check.True(!any.Decode(second).TryUnpack(leaf) && any.Is(Tree.FullName) && !any.Is("v1.Tree"), "it holds a tree");
            };
            both();
            Check.Equal(0, Check.Allocated(both), "what is allocated");
            Check.Equal("/every.v1.Tree", any.TypeUrl);
            Check.Equal("a.B", new Any { TypeUrl = "type.googleapis.com/a.B" }.MessageName);
        }
    }
}
